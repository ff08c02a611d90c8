/** `navigator.clipboard` needs the focus, which a background document never has. */
export async function writeClipboard({ text, mimeType }: { text: string; mimeType: string }): Promise<null> {
  const handleCopy = (event: ClipboardEvent) => {
    event.clipboardData?.setData(mimeType, text);
    event.preventDefault();
  };
  document.addEventListener("copy", handleCopy);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", handleCopy);
  if (!isCopied) throw new Error("The browser blocked the clipboard write.");
  return null;
}
