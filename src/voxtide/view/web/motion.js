// A frame as its flow or its forecast says that it will be. The layout is written by packing.py.

async function unpackMotion({ motion, shape: [nx, ny] }) {
  if (!motion) return null;
  const buffer = await inflate(motion.data);
  const idsAt = 6 * motion.movers, levelsAt = idsAt + motion.obstacles;
  const levels = (1 + motion.modes.length) * motion.horizons_s.length * nx * ny;
  return {
    ...motion,
    velocities: new Int16Array(buffer, 0, 3 * motion.movers), // cm/s
    ids: new Uint8Array(buffer, idsAt, motion.obstacles), // of the obstacles, in order
    levels: new Uint8Array(buffer, levelsAt, levels), // (1 + K, H, X, Y)
    spans: new Uint8Array(buffer, levelsAt + levels), // (H, X, Y, 2)
  };
}

// `future` is "flow", or 0 for the marginal and 1 + k for mode k.
function frameAt(frame, horizonS, future, byMotion) {
  const { shape: [nx, ny, nz], motion, road } = frame, layer = nx * ny;
  if (!motion || !(horizonS || byMotion)) return frame;
  const voxels = frame.voxels.slice(), floor = frame.floor.slice(), movers = [];
  const classes = byMotion ? new Uint8Array(voxels.length) : frame.classes?.slice();
  for (let i = 0, n = 0; i < voxels.length; i++) {
    if (voxels[i] < look.obstacle) continue;
    const id = motion.ids[n++];
    if (byMotion) classes[i] = id;
    if (id < look.motion.moving || !horizonS) continue;
    movers.push([i, voxels[i], classes?.[i]]);
    voxels[i] = UNOBSERVED; // nobody saw the space that it leaves
    floor[i % layer] = 0;
  }
  const put = (column, z, code, id) => {
    voxels[z * layer + column] = code;
    if (classes) classes[z * layer + column] = id;
  };
  const roadAt = (column) => road[column + Math.floor(column / ny)];
  const horizon = motion.horizons_s.indexOf(horizonS);
  if (future === "flow") {
    const cells = horizonS / 100 / frame.voxel_size_m;
    movers.forEach(([i, code, id], n) => {
      const [dx, dy, dz] = Array.from(motion.velocities.subarray(3 * n, 3 * n + 3), (v) => Math.round(v * cells));
      const from = i % layer, x = Math.floor(from / ny) + dx, y = (from % ny) + dy;
      if (x < 0 || x >= nx || y < 0 || y >= ny) return;
      const z = Math.floor(i / layer) + (dz || Math.round(roadAt(x * ny + y) - roadAt(from)));
      if (z >= 0 && z < nz) put(x * ny + y, z, code, id);
    });
  } else if (horizon >= 0) {
    const levels = motion.levels.subarray((future * motion.horizons_s.length + horizon) * layer);
    for (let column = 0; column < layer; column++) {
      if (!levels[column]) continue;
      const at = 2 * (horizon * layer + column);
      for (let z = motion.spans[at]; z < motion.spans[at + 1]; z++) {
        const steps = Math.round(((z + 1 - roadAt(column)) * frame.voxel_size_m) / look.height_step_m);
        put(column, z, look.obstacle + clamp(steps, 0, 250), look.motion.likely + levels[column] - 1);
      }
    }
  }
  return { ...frame, voxels, floor, classes, byMotion, floorClasses: byMotion ? null : frame.floorClasses };
}

// The controls. The slider is continuous for flow, and steps through a forecast's own horizons.
class MotionPanel {
  constructor(onChange) {
    const motion = run.frames.find((record) => record.motion)?.motion;
    byId("motion").hidden = !motion;
    this.horizons = [0, ...(motion?.horizons_s ?? [])];
    const futures = this.horizons.length > 1 ? ["flow", 0, ...motion.modes.map((_, k) => k + 1)] : ["flow"];
    this.choices = futures.map((future) => {
      const label = byId("futures").appendChild(document.createElement("label"));
      const input = Object.assign(document.createElement("input"), { type: "radio", name: "future" });
      label.append(input, document.createElement("span"));
      input.oninput = () => (this.choose(future), onChange());
      return { future, input, text: label.lastChild };
    });
    byId("futures").hidden = futures.length === 1;
    byId("horizon").oninput = byId("by-motion").oninput = onChange;
    this.future = "flow";
    this.choose(futures[1] ?? "flow");
  }

  get horizonS() {
    const value = byId("horizon").valueAsNumber;
    return this.future === "flow" ? value : this.horizons[value];
  }

  choose(future) {
    const before = this.horizonS, last = this.horizons.length - 1, byFlow = future === "flow";
    const misses = this.horizons.map((horizonS) => Math.abs(horizonS - before));
    Object.assign(byId("horizon"), byFlow ? { max: Math.max(3, this.horizons[last]), step: 0.1 } : { max: last, step: 1 });
    byId("horizon").value = byFlow ? before : misses.indexOf(Math.min(...misses));
    this.future = future;
    for (const choice of this.choices) choice.input.checked = choice.future === future;
  }

  // Returns the frame to draw, and brings the labels and the legend in line with it.
  apply(frame) {
    const { future, horizonS } = this, isForecast = future !== "flow" && horizonS > 0;
    const shown = frameAt(frame, horizonS, future, byId("by-motion").checked || isForecast);
    byId("horizon-label").value = horizonS ? `in ${horizonS} s` : "now";
    for (const { future: each, text } of this.choices) {
      const share = Math.round(100 * (frame.motion?.modes[each - 1] ?? 0));
      text.textContent = each === "flow" ? "Along the flow" : each ? `Mode ${each - 1}: ${share}%` : "Marginal";
    }
    const ids = new Set();
    if (shown.byMotion) shown.voxels.forEach((code, i) => code >= look.obstacle && ids.add(shown.classes[i]));
    buildLegend(shown.byMotion ? [0, ...ids].sort((a, b) => a - b) : null);
    return shown;
  }
}
