// Runs a page's script on Dawn, with as much of a browser as it needs, in the folder of the files that it fetches.
// Writes page.json: the canvas's format and bytes, and the text of #problem.
// The arguments are the folder that has node_modules, and the script.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const { create, globals } = await import(pathToFileURL(createRequire(`${process.argv[2]}/`).resolve("webgpu")));
const SIDE = 64;
const problem = { textContent: "" };
let device, target;
const context = {
  configure(settings) {
    device = settings.device;
    const usage = GPUTextureUsage.RENDER_ATTACHMENT | GPUTextureUsage.COPY_SRC;
    target = device.createTexture({ size: [SIDE, SIDE], format: settings.format, usage });
  },
  getCurrentTexture: () => target,
};
Object.assign(globalThis, globals, {
  document: { querySelector: (selector) => ({ canvas: { getContext: () => context }, "#problem": problem })[selector] },
  fetch: async (path) => (existsSync(path) ? new Response(readFileSync(path)) : new Response("", { status: 404 })),
});
Object.defineProperty(globalThis, "navigator", { value: { gpu: create(["backend=vulkan"]) } });
await import(pathToFileURL(process.argv[3]));

let bytes = [];
if (!problem.textContent) {
  const usage = GPUBufferUsage.COPY_DST | GPUBufferUsage.MAP_READ;
  const buffer = device.createBuffer({ size: 4 * SIDE * SIDE, usage });
  const encoder = device.createCommandEncoder();
  encoder.copyTextureToBuffer({ texture: target }, { buffer, bytesPerRow: 4 * SIDE }, [SIDE, SIDE]);
  device.queue.submit([encoder.finish()]);
  await buffer.mapAsync(GPUMapMode.READ);
  bytes = Array.from(new Uint8Array(buffer.getMappedRange()));
}
writeFileSync("page.json", JSON.stringify({ format: target?.format, bytes, problem: problem.textContent }));
process.exit(0);
