// The faces to draw for one frame: those of shown voxels that no shown neighbour covers.

const UNOBSERVED = 0, FREE = 1, ROAD = 2;

// Which voxels the layer toggles and the height cut leave, as 0 or 1 in (Z, X, Y).
function shownVoxels(frame, layers, cutM) {
  const { shape: [nx, ny, nz], voxels, road } = frame;
  const shown = new Uint8Array(voxels.length);
  const highest = look.obstacle + Math.round(cutM / look.height_step_m);
  const byCode = Uint8Array.from(look.voxel, (_, code) => layers.obstacles && code <= highest);
  byCode.set([layers.unobserved, layers.free, layers.road], UNOBSERVED);
  for (let i = 0; i < voxels.length; i++) shown[i] = byCode[voxels[i]];
  if (!layers.unobserved && !layers.free) return shown;
  const cut = cutM / frame.voxel_size_m;
  for (let z = 0, i = 0; z < nz; z++) {
    for (let x = 0; x < nx; x++) {
      for (let y = 0; y < ny; y++, i++) {
        const height = z + 0.5 - road[x * (ny + 1) + y];
        if (voxels[i] <= FREE && (height < 0 || height > cut)) shown[i] = 0;
      }
    }
  }
  return shown;
}

// Five numbers for each voxel in sight: x, y, z, colour, and a bit for each open face (-x +x ... +z).
function openVoxels(frame, shown) {
  const { shape: [nx, ny, nz], voxels, classes } = frame;
  const layer = nx * ny, list = [];
  const firstClass = look.voxel.length + (frame.byMotion ? look.classes.length : 0);
  for (let i = 0; i < shown.length; i++) {
    if (!shown[i]) continue;
    const z = (i / layer) | 0, x = ((i - z * layer) / ny) | 0, y = i - z * layer - x * ny;
    const open =
      (x === 0 || !shown[i - ny] ? 1 : 0) | (x === nx - 1 || !shown[i + ny] ? 2 : 0) |
      (y === 0 || !shown[i - 1] ? 4 : 0) | (y === ny - 1 || !shown[i + 1] ? 8 : 0) |
      (z === 0 || !shown[i - layer] ? 16 : 0) | (z === nz - 1 || !shown[i + layer] ? 32 : 0);
    const byClass = classes && voxels[i] >= look.obstacle;
    if (open) list.push(x, y, z, byClass ? firstClass + classes[i] : voxels[i], open);
  }
  return Int32Array.from(list);
}
