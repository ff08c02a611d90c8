/** Lengths are in CSS pixels. */
interface TileLayout {
  tiles: { x: number; y: number; dataUrl: string }[];
  width: number;
  height: number;
  tileWidth: number;
  quality: number;
}

/** In pixels. Browsers reject a taller canvas. */
const MAX_CANVAS_HEIGHT = 32_000;

/** Joins screenshots into one JPEG, as a data URL. */
export async function stitchTiles({ tiles, width, height, tileWidth, quality }: TileLayout): Promise<string> {
  const decodeImage = async (dataUrl: string) => createImageBitmap(await (await fetch(dataUrl)).blob());
  // A decoded tile takes tens of megabytes, so tiles are decoded one at a time.
  const firstImage = tiles[0] && (await decodeImage(tiles[0].dataUrl));
  const density = (firstImage?.width ?? tileWidth) / tileWidth;
  const scale = Math.min(density, MAX_CANVAS_HEIGHT / height);
  const canvas = new OffscreenCanvas(Math.ceil(width * scale), Math.ceil(height * scale));
  const context = canvas.getContext("2d") as OffscreenCanvasRenderingContext2D;
  context.scale(scale, scale);
  for (const [index, { x, y, dataUrl }] of tiles.entries()) {
    const image = (index === 0 && firstImage) || (await decodeImage(dataUrl));
    context.drawImage(image, x, y, image.width / density, image.height / density);
    image.close();
  }
  const jpeg = await canvas.convertToBlob({ type: "image/jpeg", quality: quality / 100 });
  return `data:image/jpeg;base64,${(await jpeg.bytes()).toBase64()}`;
}
