// A z-buffered rasteriser of quads, so that the page needs no WebGL.

const pixel = ([r, g, b], light = 1) => (255 << 24) | ((b * light) << 16) | ((g * light) << 8) | (r * light);
const FLOOR_PIXELS = Int32Array.from(look.floor.flat(), (colour) => pixel(colour));
const FACE_PIXELS = look.face_light.map((light) => Int32Array.from([...look.voxel, ...look.classes, ...look.motion.colours], (c) => pixel(c, light)));
const CLASS_PIXELS = Int32Array.from(look.classes, (colour) => pixel(colour));
const STRIPE_PIXELS = look.face_light.map((light) => pixel(look.voxel[UNOBSERVED], light * 1.25));

class Raster {
  // `density` is the number of samples across one CSS pixel.
  constructor(width, height, density) {
    Object.assign(this, { width, height, density, image: new ImageData(width, height) });
    this.pixels = new Int32Array(this.image.data.buffer);
    this.nearness = new Float32Array(width * height); // 1 / depth, which is linear on the screen
    const period = Math.round(look.hatch_px * density);
    this.stripes = Uint8Array.from({ length: width + height }, (_, i) => i % period < period / 4);
    this.quad = new Float64Array(12); // column, row and nearness of four corners
    this.spans = new Float64Array(4 * height); // for each row: left, its nearness, right, its nearness
  }

  // `lens.matrix` (3 x 4) takes a point in cells to (column * depth, row * depth, depth).
  draw(frame, cubes, withFloor, lens) {
    this.pixels.fill(pixel(look.background));
    this.nearness.fill(0);
    this.matrix = lens.matrix;
    this.drawCubes(cubes, lens.eye);
    if (withFloor) this.drawFloor(frame);
    this.darkenEdges(lens);
    return this.image;
  }

  drawCubes(cubes, [ex, ey, ez]) {
    for (let i = 0; i < cubes.length; i += 5) {
      const x = cubes[i], y = cubes[i + 1], z = cubes[i + 2], code = cubes[i + 3], open = cubes[i + 4];
      if (open & (ex < x ? 1 : ex > x + 1 ? 2 : 0)) this.face(ex < x ? x : x + 1, y, z, 0, code);
      if (open & (ey < y ? 4 : ey > y + 1 ? 8 : 0)) this.face(x, ey < y ? y : y + 1, z, 1, code);
      if (open & (ez < z ? 16 : ez > z + 1 ? 32 : 0)) this.face(x, y, ez < z ? z : z + 1, 2, code);
    }
  }

  // The unit square across `axis` whose lowest corner is (x, y, z).
  face(x, y, z, axis, code) {
    const ax = axis === 0 ? 0 : 1, ay = 1 - ax, by = axis === 2 ? 1 : 0, bz = 1 - by;
    this.corner(0, x, y, z);
    this.corner(3, x + ax, y + ay, z);
    this.corner(6, x + ax, y + ay + by, z + bz);
    this.corner(9, x, y + by, z + bz);
    const colour = FACE_PIXELS[axis][code];
    this.fill(colour, code === UNOBSERVED ? STRIPE_PIXELS[axis] : colour);
  }

  drawFloor({ shape: [nx, ny], floor, floorClasses, road }) {
    for (let x = 0; x < nx; x++) {
      for (let y = 0; y < ny; y++) {
        const k = x * (ny + 1) + y, kind = 2 * floor[x * ny + y];
        this.corner(0, x, y, road[k]);
        this.corner(3, x + 1, y, road[k + ny + 1]);
        this.corner(6, x + 1, y + 1, road[k + ny + 2]);
        this.corner(9, x, y + 1, road[k + 1]);
        const paved = floorClasses && kind === 2 * look.free_road && CLASS_PIXELS[floorClasses[x * ny + y]];
        this.fill(paved || FLOOR_PIXELS[kind], paved || FLOOR_PIXELS[kind + 1]);
      }
    }
  }

  corner(slot, x, y, z) {
    const m = this.matrix, depth = m[8] * x + m[9] * y + m[10] * z + m[11];
    const nearness = depth > 0.05 ? 1 / depth : NaN; // NaN drops a quad that reaches behind the eye
    this.quad[slot] = (m[0] * x + m[1] * y + m[2] * z + m[3]) * nearness;
    this.quad[slot + 1] = (m[4] * x + m[5] * y + m[6] * z + m[7]) * nearness;
    this.quad[slot + 2] = nearness;
  }

  // Fills the samples whose centres the quad covers, so that neighbours meet with no gap.
  fill(colour, stripe) {
    const { quad: q, spans, width, pixels, nearness, stripes } = this;
    const top = Math.max(0, Math.ceil(Math.min(q[1], q[4], q[7], q[10])));
    const bottom = Math.min(this.height, Math.ceil(Math.max(q[1], q[4], q[7], q[10])));
    if (!(top < bottom) || Math.max(q[0], q[3], q[6], q[9]) < 0 || Math.min(q[0], q[3], q[6], q[9]) > width) return;
    for (let a = 9, b = 0; b < 12; a = b, b += 3) this.edge(a, b, top | 0, bottom | 0);
    for (let row = top | 0; row < bottom; row++) {
      const left = spans[4 * row] < spans[4 * row + 2] ? 4 * row : 4 * row + 2, right = left ^ 2;
      const from = Math.max(0, Math.ceil(spans[left])) | 0, to = Math.min(width, Math.ceil(spans[right])) | 0;
      const step = (spans[right + 1] - spans[left + 1]) / (spans[right] - spans[left]);
      let near = spans[left + 1] + (from - spans[left]) * step;
      for (let column = from, i = row * width + from; column < to; column++, i++, near += step) {
        if (near <= nearness[i]) continue;
        nearness[i] = near;
        pixels[i] = stripes[row + column] ? stripe : colour;
      }
    }
  }

  // Edges that run down the screen bound one side of each row, and those that run up the other.
  edge(a, b, top, bottom) {
    const { quad: q, spans } = this;
    const side = q[a + 1] < q[b + 1] ? 0 : 2, upper = side ? b : a, lower = side ? a : b;
    const end = Math.min(bottom, Math.ceil(q[lower + 1])), perRow = 1 / (q[lower + 1] - q[upper + 1]);
    for (let row = Math.max(top, Math.ceil(q[upper + 1])) | 0; row < end; row++) {
      const t = (row - q[upper + 1]) * perRow;
      spans[4 * row + side] = q[upper] + (q[lower] - q[upper]) * t;
      spans[4 * row + side + 1] = q[upper + 2] + (q[lower + 2] - q[upper + 2]) * t;
    }
  }

  // Nearness is linear across a plane, so its curvature marks creases and outlines, and only them.
  darkenEdges({ focal }) {
    const { width, pixels, nearness: n } = this;
    for (let i = width; i < n.length - width; i++) {
      const bend = n[i - 1] + n[i + 1] + n[i - width] + n[i + width] - 4 * n[i];
      if (bend * focal <= 0.25 * n[i] || n[i] === 0) continue;
      const light = 256 - Math.min(96, (24 * bend * focal) / n[i]) | 0, p = pixels[i];
      pixels[i] = (255 << 24) | ((Math.imul(p & 0xff00ff, light) >>> 8) & 0xff00ff) | ((((p & 0xff00) * light) >> 8) & 0xff00);
    }
  }
}
