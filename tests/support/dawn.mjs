// Answers each line of standard input, a JSON request, with a JSON string of Dawn's errors.
// A request has "source". If it also has "stages", "bindings" and "requirements", a pipeline is made of it, on a device
// that has only what is required. Answers start with "= ", since Dawn prints too.
// The argument is the folder that has node_modules.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const { create } = await import(pathToFileURL(createRequire(`${process.argv[2]}/`).resolve("webgpu")));
const dawn = create(["backend=null"]);
const onVulkan = create(["backend=vulkan"]); // The null backend has every feature, but only the default limits.
const everything = { requiredFeatures: Array.from((await dawn.requestAdapter()).features) };
const devices = new Map();

async function deviceWith(requirements) {
  const key = JSON.stringify(requirements);
  const gpu = Object.keys(requirements.requiredLimits ?? {}).length ? onVulkan : dawn;
  if (!devices.has(key)) devices.set(key, await (await gpu.requestAdapter()).requestDevice(requirements));
  return devices.get(key);
}

// Each declaration with a location, among an entry point's parameters or else its results.
function located(source, name, side) {
  let text = source.match(new RegExp(`fn ${name}\\(([^{]*)\\{`))[1].split("->")[side] ?? "";
  if (side) text = source.match(new RegExp(`struct ${text.trim().replace(/\W/g, "")} \\{([^}]*)`))?.[1] ?? "";
  return [...text.matchAll(/@location\((\d+)\)[^:]*: (\w+(<\w+>)?)/g)].map(([whole, location, type]) => ({
    whole,
    location: Number(location),
    scalar: /u32|\du/.test(type) ? "uint" : /i32|\di/.test(type) ? "sint" : "float",
  }));
}

function makePipeline(device, module, { source, stages, bindings, constants }) {
  const groups = Array.from({ length: Math.max(-1, ...bindings.map((each) => each.group)) + 1 }, () => []);
  for (const each of bindings) groups[each.group].push(each.entry);
  const bindGroupLayouts = groups.map((entries) => device.createBindGroupLayout({ entries }));
  const immediateSize = source.includes("var<immediate>") ? device.limits.maxImmediateSize : 0;
  const layout = device.createPipelineLayout({ bindGroupLayouts, immediateSize });
  const compute = { module, entryPoint: stages.compute, constants };
  if (stages.compute) return device.createComputePipeline({ layout, compute });

  const pipeline = { layout, depthStencil: { format: "depth32float", depthWriteEnabled: true, depthCompare: "less" } };
  if (stages.vertex) {
    const attributes = located(source, stages.vertex, 0).map(({ location, scalar }) => ({
      shaderLocation: location,
      offset: 0,
      format: `${scalar}32x4`,
    }));
    pipeline.vertex = { module, entryPoint: stages.vertex, buffers: [{ arrayStride: 16, attributes }] };
  } else {
    const members = located(source, stages.fragment, 0).map((each) => `${each.whole},`);
    const code = `${device.features.has("shader-f16") ? "enable f16;" : ""}
      struct Outputs { @builtin(position) spv_position: vec4f, ${members.join(" ")} }
      @vertex fn main() -> Outputs { return Outputs(); }`;
    pipeline.vertex = { module: device.createShaderModule({ code }) };
  }
  if (stages.fragment) {
    const targets = [];
    for (const { location, scalar } of located(source, stages.fragment, 1)) targets[location] = { format: `r16${scalar}` };
    pipeline.fragment = { module, entryPoint: stages.fragment, targets: Array.from(targets, (each) => each ?? null) };
  }
  return device.createRenderPipeline(pipeline);
}

async function complaint(request) {
  const device = await deviceWith(request.requirements ?? everything);
  device.pushErrorScope("validation");
  const module = device.createShaderModule({ code: request.source });
  if (request.stages) makePipeline(device, module, request);
  return (await device.popErrorScope())?.message ?? "";
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(`\n= ${JSON.stringify(await complaint(JSON.parse(line)).catch(String))}`);
}
process.exit(dawn && onVulkan ? 0 : 1); // Dawn must stay alive until here.
