// The legend beside the scene, and the ego and the scale over it.

const css = (colour) => `rgb(${colour})`;

// `motionIds` are the motion colours in use, or null for the usual ones.
function buildLegend(motionIds) {
  for (const id of ["legend", "ticks"]) byId(id).replaceChildren();
  const entry = (label) => {
    const item = byId("legend").appendChild(document.createElement("li"));
    item.append(document.createElement("span"), label);
    return item.firstChild.style;
  };
  for (const [kind, label] of look.floor_labels) {
    const [plain, stripe] = look.floor[kind].map(css);
    entry(label).background = `repeating-linear-gradient(135deg, ${stripe} 0 1.5px, ${plain} 1.5px 5.7px)`;
  }
  const arrow = look.ego_outline.map(([x, y]) => `${50 - 64 * y}% ${60 - 100 * x}%`);
  Object.assign(entry("Ego"), { background: "white", clipPath: `polygon(${arrow})` });
  const { names, colours } = look.motion, namesRoad = look.floor_labels.some(([kind]) => kind === look.free_road);
  if (motionIds) for (const id of motionIds.slice(+namesRoad)) entry(names[id]).background = css(colours[id]);
  else for (const [id, name] of look.class_labels) entry(name).background = css(look.classes[id]);
  byId("heights").hidden = Boolean(motionIds) || run.frames.every((record) => record.has_classes);
  const ramp = look.voxel.slice(look.obstacle, look.obstacle + 1 + Math.round(look.ramp_top_m / look.height_step_m));
  byId("ramp").style.background = `linear-gradient(90deg, ${ramp.map(css)})`;
  for (let metres = 0; metres <= look.ramp_top_m; metres++) {
    const tick = byId("ticks").appendChild(document.createElement("span"));
    tick.textContent = metres === look.ramp_top_m ? `${metres}+ m` : `${metres} m`;
  }
}

function markEgo(context, lens, frame, lengthM, density) {
  context.beginPath();
  for (const [x, y] of look.ego_outline) context.lineTo(...lens.project([x * lengthM, y * lengthM, frame.ego_road_z_m]));
  context.closePath();
  Object.assign(context, { fillStyle: "white", strokeStyle: css(look.background), lineWidth: 3 * density, lineJoin: "round" });
  context.stroke();
  context.fill();
}

function markScale(context, pixelsPerMetre, density) {
  const most = 130 / pixelsPerMetre, unit = 10 ** Math.floor(Math.log10(most));
  const metres = unit * ([5, 2].find((n) => n * unit <= most) ?? 1), length = metres * pixelsPerMetre;
  context.setTransform(density, 0, 0, density, 0, context.canvas.height);
  context.fillStyle = css(look.background);
  context.fillRect(10, -36, length + 72, 26);
  Object.assign(context, { fillStyle: "white", font: "13px system-ui, sans-serif" });
  context.fillRect(20, -24, length, 3);
  context.fillText(`${+metres.toPrecision(1)} m`, length + 28, -18);
  context.resetTransform();
}
