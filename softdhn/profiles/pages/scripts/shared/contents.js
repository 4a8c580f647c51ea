// The data that page.py puts in a page.

/** Null in a page that gets its data from a server. @returns {Promise<any>} */
export async function embedded() {
  const packed = atob(document.getElementById("contents")?.textContent ?? "");
  if (!packed) return null;
  const bytes = new Uint8Array(packed.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = packed.charCodeAt(place);
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(unpacked).json();
}
