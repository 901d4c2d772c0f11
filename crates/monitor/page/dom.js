// @ts-check
// Creates elements, and updates the page in place, which keeps the selection and the focus.
// Strings only ever become text nodes and attribute values.

/** @typedef {Node | string | false | undefined} Child A falsy value is omitted. */
/** @typedef {Record<string, string | number | boolean>} Attributes `false` omits an attribute. */

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const SVG_TAGS = new Set(["svg", "path"]);

/** @type {(id: string) => HTMLElement} */
export function getElement(id) {
  return document.getElementById(id);
}

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => Element} */
export function createElement(tag, attributes, ...children) {
  const element = SVG_TAGS.has(tag) ? document.createElementNS(SVG_NAMESPACE, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false) element.setAttribute(name, String(value));
  }
  element.append(...convertToNodes(children));
  return element;
}

/**
 * Makes the children of `parent` equal to `children`. It reuses, in order, the nodes with the same
 * tag and `data-key`.
 * @type {(parent: Element, ...children: Child[]) => void}
 */
export function patchChildren(parent, ...children) {
  /** @type {Map<string, ChildNode[]>} */
  const unusedNodes = new Map();
  for (const node of parent.childNodes) {
    unusedNodes.set(getKey(node), [...(unusedNodes.get(getKey(node)) ?? []), node]);
  }
  const nodes = convertToNodes(children).map((node) => {
    const existingNode = unusedNodes.get(getKey(node))?.shift();
    if (existingNode instanceof Text) patchText(existingNode, node.textContent);
    if (existingNode instanceof Element) patchElement(existingNode, /** @type {Element} */ (node));
    return existingNode ?? node;
  });
  for (const node of [...unusedNodes.values()].flat()) node.remove();
  for (const [index, node] of nodes.entries()) {
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index] ?? null);
  }
}

/** @type {(children: Child[]) => Node[]} */
function convertToNodes(children) {
  return children.filter(Boolean).map((child) => (child instanceof Node ? child : new Text(String(child))));
}

/** @type {(node: Node) => string} */
function getKey(node) {
  return `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;
}

/** @type {(element: Element, expected: Element) => void} */
function patchElement(element, expected) {
  for (const name of element.getAttributeNames()) {
    if (!expected.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const { name, value } of expected.attributes) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
  patchChildren(element, ...expected.childNodes);
}

/** Replaces only the characters that differ. @type {(node: Text, text: string) => void} */
function patchText(node, text) {
  const oldText = node.data;
  if (oldText === text) return;
  const maxLength = Math.min(oldText.length, text.length);
  let [prefixLength, suffixLength] = [0, 0];
  // Replacing at least one character keeps text that is appended inside a selection of the node.
  while (prefixLength < maxLength - 1 && oldText[prefixLength] === text[prefixLength]) prefixLength++;
  while (prefixLength + suffixLength < maxLength - 1 && oldText.at(-1 - suffixLength) === text.at(-1 - suffixLength)) {
    suffixLength++;
  }
  // Inserting before deleting keeps a selection that ends after the replaced characters.
  const newEnd = text.length - suffixLength;
  node.insertData(prefixLength, text.slice(prefixLength, newEnd));
  node.deleteData(newEnd, oldText.length - suffixLength - prefixLength);
}
