// The run's frames, each unpacked when it is shown. The layout is written by packing.py.

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("data").textContent);
const look = run.look;

function inflate(data) {
  const text = atob(data);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

async function unpack(record) {
  const buffer = await inflate(record.data);
  const [nx, ny, nz] = record.shape;
  const nodes = new Float32Array(buffer, 0, record.nodes[0] * record.nodes[1]);
  const classesAt = nodes.byteLength + nx * ny * (1 + nz);
  return {
    ...record,
    motion: await unpackMotion(record),
    road: roadAtCorners(record, nodes),
    floor: new Uint8Array(buffer, nodes.byteLength, nx * ny),
    voxels: new Uint8Array(buffer, nodes.byteLength + nx * ny, nx * ny * nz), // (Z, X, Y)
    floorClasses: record.has_classes ? new Uint8Array(buffer, classesAt, nx * ny) : null,
    classes: record.has_classes ? new Uint8Array(buffer, classesAt + nx * ny) : null,
  };
}

// The road's height, in cells above the grid's floor, at the (X + 1, Y + 1) corners of the columns.
function roadAtCorners({ shape: [nx, ny], nodes: [na, nb], lower_m, voxel_size_m }, nodes) {
  const road = new Float32Array((nx + 1) * (ny + 1));
  for (let x = 0, out = 0; x <= nx; x++) {
    const a = (x / nx) * (na - 1), i = Math.min(a | 0, na - 2);
    for (let y = 0; y <= ny; y++) {
      const b = (y / ny) * (nb - 1), j = Math.min(b | 0, nb - 2), k = i * nb + j;
      const near = nodes[k] + (nodes[k + 1] - nodes[k]) * (b - j);
      const far = nodes[k + nb] + (nodes[k + nb + 1] - nodes[k + nb]) * (b - j);
      road[out++] = (near + (far - near) * (a - i) - lower_m[2]) / voxel_size_m;
    }
  }
  return road;
}
