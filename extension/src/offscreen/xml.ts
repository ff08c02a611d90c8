// Reads XML by local name, ignoring namespace prefixes.

export const findDescendants = (node: Document | Element | undefined, name: string) => [
  ...(node?.getElementsByTagNameNS("*", name) ?? []),
];

export const findChild = (node: Element | undefined, name: string) =>
  [...(node?.children ?? [])].find(({ localName }) => localName === name);

export const getLocalAttribute = (node: Element | undefined, name: string) =>
  [...(node?.attributes ?? [])].find(({ localName }) => localName === name)?.value;

/** Returns the `val` attribute of the child `name`, which is how Office stores a property. */
export const getPropertyValue = (node: Element | undefined, name: string) =>
  getLocalAttribute(findChild(node, name), "val");
