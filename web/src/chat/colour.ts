/** CSS variables for the shop's colour, with black or white text on it, whichever contrasts more. */
export function accentStyle(colour: string | undefined): Record<string, string> {
  const canvas = document.createElement("canvas").getContext("2d");
  if (!canvas || !colour || !CSS.supports("color", colour)) return {};

  // A canvas turns names, rgb() and hsl() into hex.
  canvas.fillStyle = colour;
  const hex = canvas.fillStyle;
  if (!hex.startsWith("#")) return {};

  const linear = (at: number) => ((parseInt(hex.slice(at, at + 2), 16) / 255 + 0.055) / 1.055) ** 2.4;
  const luminance = 0.2126 * linear(1) + 0.7152 * linear(3) + 0.0722 * linear(5);
  return { "--accent": hex, "--on-accent": luminance > 0.179 ? "#000" : "#fff" };
}
