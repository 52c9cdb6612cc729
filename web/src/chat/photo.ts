const LONGEST_SIDE = 1280;
const SHORTEST_USEFUL_SIDE = 160;

/** A JPEG data URL within the server's limit. Redrawing also drops the photo's metadata, such as its location. */
export async function shrinkPhoto(file: Blob, maxBytes: number): Promise<string> {
  const photo = await createImageBitmap(file);
  const canvas = document.createElement("canvas");
  const context = canvas.getContext("2d");
  for (let side = LONGEST_SIDE; context && side >= SHORTEST_USEFUL_SIDE; side /= 2) {
    const scale = Math.min(1, side / Math.max(photo.width, photo.height));
    canvas.width = Math.ceil(photo.width * scale);
    canvas.height = Math.ceil(photo.height * scale);
    context.fillStyle = "#fff";
    context.fillRect(0, 0, canvas.width, canvas.height);
    context.drawImage(photo, 0, 0, canvas.width, canvas.height);
    const url = canvas.toDataURL("image/jpeg", 0.85);
    if (url.length <= maxBytes) return url;
  }
  throw new RangeError("photo too large");
}
