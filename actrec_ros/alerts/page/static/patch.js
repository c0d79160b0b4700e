// Updates the document in place, so that focus, typed text and a tap in progress survive a refresh.

/** Make `node` equal to `target`. Elements match by id, or else by tag and order. */
export function patchNode(node, target) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== target.nodeValue) node.nodeValue = target.nodeValue;
    return;
  }
  if (node.hasAttribute("data-client-state")) return;
  for (const name of node.getAttributeNames()) {
    if (!target.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of target.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const unmatched = [...node.childNodes];
  const children = [...target.childNodes].map((targetChild) => {
    const index = unmatched.findIndex((child) => getKey(child) === getKey(targetChild));
    if (index < 0) return targetChild;
    const [child] = unmatched.splice(index, 1);
    patchNode(child, targetChild);
    return child;
  });
  for (const child of unmatched) child.remove();
  children.forEach((child, index) => {
    if (node.childNodes[index] !== child) node.insertBefore(child, node.childNodes[index] ?? null);
  });
}

/** Sort the children of `target` as in `list`, with the new ones last. */
export function keepOrder(list, target) {
  const ids = [...list.children].map((child) => child.id);
  const getRank = (child) => (ids.includes(child.id) ? ids.indexOf(child.id) : ids.length);
  target.replaceChildren(...[...target.children].sort((a, b) => getRank(a) - getRank(b)));
}

const getKey = (node) => `${node.nodeName}#${node.getAttribute?.("id") ?? ""}`;
