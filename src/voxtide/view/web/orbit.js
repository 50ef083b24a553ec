// The eye, which circles a target, and the gestures that move it.

const TOP_FOCAL = 40; // so long a lens that the view from above is a map
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

class Orbit {
  constructor(canvas, home, onMove) {
    Object.assign(this, { canvas, home, onMove, pointers: new Map() });
    this.reset(false);
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.pointers.set(event.pointerId, event);
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => this.pointers.delete(event.pointerId);
    canvas.onpointermove = (event) => this.drag(event);
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(event.deltaY * (event.deltaMode ? 0.04 : 0.0012)));
      onMove();
    }, { passive: false });
  }

  reset(fromAbove) {
    const { target_m, centre_m, distance_m, span_m, pitch_rad, yaw_rad, focal } = this.home;
    this.fromAbove = fromAbove;
    this.target = [...(fromAbove ? centre_m : target_m)];
    [this.pitch, this.yaw, this.focal, this.distance] = fromAbove
      ? [Math.PI / 2, 0, TOP_FOCAL, 1.03 * span_m * TOP_FOCAL]
      : [pitch_rad, yaw_rad, focal, distance_m];
  }

  drag(event) {
    const last = this.pointers.get(event.pointerId);
    if (!last) return;
    this.pointers.set(event.pointerId, event);
    const dx = event.clientX - last.clientX, dy = event.clientY - last.clientY;
    const other = [...this.pointers.values()].find((pointer) => pointer !== event);
    if (other) {
      const gap = (pointer) => 1 + Math.hypot(pointer.clientX - other.clientX, pointer.clientY - other.clientY);
      this.zoom(gap(last) / gap(event));
      this.pan(dx / 2, dy / 2);
    } else if (this.fromAbove || event.shiftKey || event.buttons > 1) {
      this.pan(dx, dy);
    } else {
      this.yaw -= dx * 0.006;
      this.pitch = clamp(this.pitch + dy * 0.006, 0.05, Math.PI / 2);
    }
    this.onMove();
  }

  zoom(factor) {
    const unit = this.home.span_m * this.focal;
    this.distance = clamp(this.distance * factor, unit / 50, unit * 5);
  }

  pan(dx, dy) {
    const left = dx / this.pixelsPerMetre(), ahead = dy / this.pixelsPerMetre() / Math.max(0.3, Math.sin(this.pitch));
    this.target[0] += ahead * Math.cos(this.yaw) - left * Math.sin(this.yaw);
    this.target[1] += ahead * Math.sin(this.yaw) + left * Math.cos(this.yaw);
  }

  // In CSS pixels, at the target.
  pixelsPerMetre() {
    return (this.focal * Math.min(this.canvas.clientWidth, this.canvas.clientHeight)) / this.distance;
  }

  // The projection of a frame's cells onto a raster, and the eye in those cells.
  lens({ lower_m, voxel_size_m }, { width, height }) {
    const [cy, sy, cp, sp] = [this.yaw, this.pitch].flatMap((angle) => [Math.cos(angle), Math.sin(angle)]);
    const ahead = [cp * cy, cp * sy, -sp], right = [sy, -cy, 0], down = [-sp * cy, -sp * sy, -cp];
    const eye = ahead.map((a, i) => (this.target[i] - this.distance * a - lower_m[i]) / voxel_size_m);
    const focal = this.focal * Math.min(width, height);
    const rows = [
      ahead.map((a, i) => focal * right[i] + ((width - 1) / 2) * a),
      ahead.map((a, i) => focal * down[i] + ((height - 1) / 2) * a),
      ahead,
    ];
    const project = (point_m) => {
      const offset = point_m.map((p, i) => (p - lower_m[i]) / voxel_size_m - eye[i]);
      const [u, v, depth] = rows.map((row) => dot(row, offset));
      return depth > 0 ? [u / depth, v / depth] : [NaN, NaN];
    };
    return { eye, focal, project, matrix: Float64Array.from(rows.flatMap((row) => [...row, -dot(row, eye)])) };
  }
}
