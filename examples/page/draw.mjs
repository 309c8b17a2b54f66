// Draws examples/tint.frag, from the WGSL and the bindings that `spirvane wgsl` made of it.
// The page knows its resources by their places in the GLSL. The bindings say where each went, and give the layouts.

// One triangle that covers the canvas, with `uv` from 0 at the top left to 1 at the bottom right.
const COVER = `
  struct Corner { @builtin(position) position: vec4f, @location(0) uv: vec2f }
  @vertex fn main(@builtin(vertex_index) index: u32) -> Corner {
    let uv = vec2f(f32(index / 2), f32(index % 2)) * 2;
    return Corner(vec4f(uv.x * 2 - 1, 1 - uv.y * 2, 0, 1), uv);
  }`;
const LOOK = new Float32Array([1, 0.7, 0.4, 1, 1.5]); // The push constants: `tint`, then `falloff`.
const SQUARES = 8;

function checkerboard(device) {
  const size = [SQUARES, SQUARES];
  const usage = GPUTextureUsage.TEXTURE_BINDING | GPUTextureUsage.COPY_DST;
  const texture = device.createTexture({ size, format: "rgba8unorm", usage });
  const isLight = (at) => (at + Math.floor(at / SQUARES)) % 2 === 0;
  const texels = Uint32Array.from({ length: SQUARES ** 2 }, (_, at) => (isLight(at) ? 0xffffffff : 0xff404040));
  device.queue.writeTexture({ texture }, texels, { bytesPerRow: 4 * SQUARES }, size);
  return texture.createView();
}

function resourceFor(device, { name, kind, set, source_binding, entry }) {
  if (kind === "push-constants") {
    // WebGPU may want more bytes than the block has.
    const usage = GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST;
    const buffer = device.createBuffer({ size: entry.buffer.minBindingSize, usage });
    device.queue.writeBuffer(buffer, 0, LOOK);
    return { buffer };
  }
  if (set === 0 && source_binding === 0) {
    // `picture` is a combined image sampler, so it has become two bindings.
    return kind === "sampler" ? device.createSampler() : checkerboard(device);
  }
  throw new Error(`the page has nothing to bind to ${name}`);
}

// A layout and a bind group for each group, the empty ones too.
function bind(device, bindings) {
  const count = 1 + Math.max(-1, ...bindings.map((each) => each.group));
  return Array.from({ length: count }, (_, group) => {
    const members = bindings.filter((each) => each.group === group);
    const layout = device.createBindGroupLayout({ entries: members.map((each) => each.entry) });
    const entries = members.map((each) => ({ binding: each.binding, resource: resourceFor(device, each) }));
    return { layout, bindGroup: device.createBindGroup({ layout, entries }) };
  });
}

async function load(path) {
  const response = await fetch(path);
  if (!response.ok) throw new Error(`${path} is missing; the top of index.html says how to make it`);
  return response.text();
}

async function draw(canvas) {
  const code = await load("tint.wgsl");
  const { bindings, requirements } = JSON.parse(await load("tint.json"));
  const adapter = await navigator.gpu?.requestAdapter();
  if (!adapter) throw new Error("this browser offers no WebGPU");
  const device = await adapter.requestDevice(requirements);
  device.pushErrorScope("validation");

  const context = canvas.getContext("webgpu");
  const format = navigator.gpu.getPreferredCanvasFormat();
  context.configure({ device, format });
  const groups = bind(device, bindings);
  const pipeline = device.createRenderPipeline({
    layout: device.createPipelineLayout({ bindGroupLayouts: groups.map((each) => each.layout) }),
    vertex: { module: device.createShaderModule({ code: COVER }) },
    fragment: { module: device.createShaderModule({ code }), targets: [{ format }] },
  });

  const encoder = device.createCommandEncoder();
  const view = context.getCurrentTexture().createView();
  const pass = encoder.beginRenderPass({ colorAttachments: [{ view, loadOp: "clear", storeOp: "store" }] });
  pass.setPipeline(pipeline);
  groups.forEach((each, group) => pass.setBindGroup(group, each.bindGroup));
  pass.draw(3);
  pass.end();
  device.queue.submit([encoder.finish()]);
  const error = await device.popErrorScope();
  if (error) throw new Error(error.message);
}

await draw(document.querySelector("canvas")).catch((error) => {
  document.querySelector("#problem").textContent = error.message;
});
