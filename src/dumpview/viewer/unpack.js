// Unpacks the arrays and the long lists of the report's data. This file is the first of the script.

const PACKED_ARRAY_CLASSES = { uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, float32: Float32Array };

/**
 * @param {string} base64 of zlib data
 * @returns {Promise<ArrayBuffer>}
 */
function inflateBase64(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

/**
 * @template {keyof PackedArrays} Type
 * @param {Packed<Type>} packed
 * @returns {Promise<PackedArrays[Type]>}
 */
async function unpackArray(packed) {
  const array = new PACKED_ARRAY_CLASSES[packed.type](await inflateBase64(packed.data));
  if (packed.differences) {
    for (let at = 1; at < array.length; at++) array[at] = Number(array[at]) + Number(array[at - 1]);
  }
  return /** @type {PackedArrays[Type]} */ (array);
}

/**
 * @template Content
 * @param {PackedJson<Content>} packed
 * @returns {Promise<Content>}
 */
async function unpackJson(packed) {
  return JSON.parse(new TextDecoder().decode(await inflateBase64(packed.json)));
}
