// Where the graph's nodes go. The same graph always gets the same picture.

const SMALLEST_RING = 160;
/** The length of ring that a node and its label need. */
const ROOM = 94;

/** Rings about the first name, a ring for each step from it. A node's wedge holds all that is reached through it. */
export function rings(names, edges) {
  const root = spanningTree(names, edges);
  const first = Math.max(SMALLEST_RING, (ROOM * root.weight) / (2 * Math.PI));
  const positions = new Map();
  const place = ({ name, depth, weight, children }, from, to) => {
    const [angle, radius] = [Math.PI * (from + to), first * distance(depth)];
    positions.set(name, { x: radius * Math.cos(angle), y: radius * Math.sin(angle) });
    const share = (to - from) / weight;
    let at = from + (share * (weight - sum(children))) / 2;
    for (const child of children) place(child, at, (at += share * child.weight));
  };
  place(root, 0, 1);
  return positions;
}

/** A path, as steps down to the right. */
export const stairs = (names) => new Map(names.map((name, place) => [name, { x: 130 * place, y: 90 * place }]));

const distance = (depth) => depth && 0.3 + 0.7 * depth;
const sum = (branches) => branches.reduce((total, branch) => total + branch.weight, 0);

function spanningTree(names, edges) {
  const left = new Set(names);
  const queue = [];
  const branch = (name, depth) => {
    left.delete(name);
    queue.push({ name, depth, children: [] });
    return queue.at(-1);
  };
  const root = branch(names[0], 0);
  for (const parent of queue) {
    for (const { subject, object } of edges) {
      const other = subject === parent.name ? object : object === parent.name ? subject : null;
      if (left.has(other)) parent.children.push(branch(other, parent.depth + 1));
    }
    // A hidden type can cut nodes off. They join the first ring.
    if (parent === queue.at(-1) && left.size) root.children.push(branch([...left][0], 1));
  }
  for (const each of queue.toReversed()) each.weight = Math.max(1 / (distance(each.depth) || 1), sum(each.children));
  return root;
}
