// The controls and the clock. A moving picture is drawn coarsely, and a still one finely.

const LAYERS = ["obstacles", "floor", "road", "free", "unobserved"];
const MOVING_SAMPLES = 0.9e6, STILL_SAMPLES = 5e6, SETTLE_MS = 180;

const canvas = byId("scene"), slider = byId("time"), cutSlider = byId("cut");
const context = canvas.getContext("2d", { alpha: false });
const opening = run.frames.length >> 1; // by then the map has filled in
const home = run.frames[opening].viewpoint;
const orbit = new Orbit(canvas, home, redraw);
const rasters = new Map();
const motionPanel = new MotionPanel(foresee);
let present, frame, cubes, queued, settling, playing;

function rasterFor(samples, finest) {
  const width = Math.max(1, canvas.clientWidth), height = Math.max(1, canvas.clientHeight);
  const density = Math.min(finest, Math.sqrt(samples / (width * height)));
  const size = [Math.ceil(width * density), Math.ceil(height * density)], last = rasters.get(samples);
  if (last?.width !== size[0] || last.height !== size[1]) rasters.set(samples, new Raster(...size, density));
  return rasters.get(samples);
}

function paint(raster) {
  const layers = Object.fromEntries(LAYERS.map((name) => [name, byId(name).checked]));
  const cutM = cutSlider.value === cutSlider.max ? Infinity : cutSlider.valueAsNumber;
  cubes ??= openVoxels(frame, shownVoxels(frame, layers, cutM));
  const lens = orbit.lens(frame, raster);
  if (canvas.width !== raster.width || canvas.height !== raster.height) {
    Object.assign(canvas, { width: raster.width, height: raster.height });
  }
  context.putImageData(raster.draw(frame, cubes, layers.floor, lens), 0, 0);
  markEgo(context, lens, frame, home.ego_m, raster.density);
  if (orbit.fromAbove) markScale(context, orbit.pixelsPerMetre(), raster.density);
  const extent = frame.shape.map((n) => +(n * frame.voxel_size_m).toPrecision(4)).join(" \u00d7 ");
  byId("facts").textContent = `${extent} m \u00b7 ${+frame.voxel_size_m.toPrecision(4)} m voxels`;
  byId("clock").value = `Frame ${frame.index} / ${run.count - 1} \u00b7 ${frame.time_s.toFixed(1)} s`;
  byId("cut-label").value = cutM === Infinity ? "none" : `${cutM.toFixed(1)} m`;
}

function paintStill() {
  paint(rasterFor(STILL_SAMPLES, 2));
  canvas.ariaBusy = "false";
}

function redraw() {
  if (!frame || queued) return;
  canvas.ariaBusy = "true";
  clearTimeout(settling);
  queued = requestAnimationFrame(() => {
    queued = 0;
    paint(rasterFor(MOVING_SAMPLES, devicePixelRatio));
    if (!playing) settling = setTimeout(paintStill, SETTLE_MS);
  });
}

function remesh() {
  cubes = null;
  redraw();
}

function foresee() {
  if (present) frame = motionPanel.apply(present);
  remesh();
}

async function show(position) {
  slider.value = position;
  canvas.ariaBusy = "true";
  const unpacked = await unpack(run.frames[position]);
  if (slider.valueAsNumber !== position) return; // a later request has overtaken this one
  present = unpacked;
  foresee();
}

// Plays on the log's clock, skipping frames if drawing falls behind, and loops.
async function play() {
  const mine = (playing = Symbol()), last = run.frames.length - 1;
  const loopS = (run.frames[last].time_s * (last + 1)) / last;
  const startMs = performance.now() - run.frames[slider.valueAsNumber].time_s * 1000;
  byId("play").textContent = "Pause";
  while (playing === mine) {
    const timeS = ((performance.now() - startMs) / 1000) % loopS;
    const position = run.frames.findLastIndex((record) => record.time_s <= timeS + 1e-6);
    if (position !== slider.valueAsNumber) await show(position);
    await new Promise(requestAnimationFrame);
  }
}

function pause() {
  playing = null;
  byId("play").textContent = "Play";
  redraw();
}

function setView(fromAbove) {
  orbit.reset(fromAbove);
  byId("view-3d").ariaPressed = !fromAbove;
  byId("view-top").ariaPressed = fromAbove;
  byId("hint").hidden = fromAbove;
  redraw();
}

function seek(position) {
  pause();
  show(clamp(position, 0, run.frames.length - 1));
}

function start() {
  const record = run.frames[opening];
  buildLegend();
  slider.max = run.frames.length - 1;
  slider.disabled = byId("play").disabled = run.frames.length === 1;
  cutSlider.max = Math.ceil(record.shape[2] * record.voxel_size_m);
  cutSlider.value = record.ceiling_m ?? cutSlider.max;
  slider.oninput = slider.onchange = () => seek(slider.valueAsNumber);
  for (const name of [...LAYERS, "cut"]) byId(name).oninput = remesh;
  byId("play").onclick = () => (playing ? pause() : play());
  byId("view-3d").onclick = () => setView(false);
  byId("view-top").onclick = () => setView(true);
  document.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && !["range", "radio"].includes(event.target.type)) seek(slider.valueAsNumber + step);
    if (event.key === " " && !event.target.matches("button, [type=checkbox], [type=radio]")) byId("play").click();
  };
  new ResizeObserver(redraw).observe(canvas);
  show(opening);
}

start();
