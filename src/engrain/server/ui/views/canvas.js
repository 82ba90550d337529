// The drawing of the graph. Cytoscape paints labels on a canvas, where they can only be text.

import { h } from "../dom.js";
import { clipped, words } from "../format.js";
import { rings, stairs } from "./layout.js";

const LABEL_CHARACTERS = 32;
const LARGEST_FIT = 1.05;
/** Below this zoom the labels cannot be read, so a larger graph is shown in part, around what is chosen. */
const SMALLEST_READABLE = 0.85;
const HUES = { person: 1, organization: 2, location: 3, topic: 4, concept: 5, record: 0 };

/** Which of the style sheet's colours a type of entity has. */
export const hueOf = (type) => `var(--hue-${Object.hasOwn(HUES, type) ? HUES[type] : 6})`;
export const edgeId = (edge) => `edge ${JSON.stringify([edge.subject, edge.type, edge.object])}`;

const nodeId = (name) => `node ${name}`;

export async function createCanvas(container, { onNode, onEdge, signal }) {
  const { default: cytoscape } = await import("../vendor/cytoscape.esm.min.mjs");
  signal.throwIfAborted();
  const cy = cytoscape({
    container,
    style: styles(),
    minZoom: 0.2,
    maxZoom: 3,
    boxSelectionEnabled: false,
    autounselectify: true,
  });
  cy.on("tap", "node", ({ target }) => onNode(target.data("name")));
  cy.on("tap", "edge", ({ target }) => onEdge(target.data("edge")));
  cy.on("mouseover mouseout", "node, edge", ({ type }) => container.classList.toggle("pointing", type === "mouseover"));
  addEventListener("themed", () => cy.style(styles()), { signal });
  const watcher = new ResizeObserver(fit);
  watcher.observe(container);
  signal.addEventListener("abort", () => {
    watcher.disconnect();
    cy.destroy();
  });

  function showAll() {
    cy.resize().fit(28);
    if (cy.zoom() > LARGEST_FIT) cy.zoom(LARGEST_FIT).center();
  }

  function fit() {
    showAll();
    if (cy.zoom() >= SMALLEST_READABLE) return;
    const chosen = cy.$(".chosen").closedNeighborhood();
    cy.zoom(SMALLEST_READABLE).center(chosen.length ? chosen : cy.elements());
  }

  return {
    showAll,
    zoom: (factor) =>
      cy.zoom({ level: cy.zoom() * factor, renderedPosition: { x: cy.width() / 2, y: cy.height() / 2 } }),

    draw(nodes, edges, { isPath }) {
      const positions = (isPath ? stairs : rings)(
        nodes.map((node) => node.name),
        edges,
      );
      const placed = (node) => {
        const position = positions.get(node.name);
        // Labels point away from the middle, where the edges are.
        return { data: nodeData(node), position, classes: position.y < -1 ? "above" : "" };
      };
      cy.elements().remove();
      cy.add([...nodes.map(placed), ...edges.map((edge) => ({ data: edgeData(edge) }))]);
      fit();
    },

    choose({ name, edge }) {
      cy.elements().removeClass("chosen");
      const chosen = cy.$id(edge ? edgeId(edge) : nodeId(name)).addClass("chosen");
      const [view, box] = [cy.extent(), chosen.closedNeighborhood().boundingBox()];
      if (!edge && (box.x1 < view.x1 || box.x2 > view.x2 || box.y1 < view.y1 || box.y2 > view.y2)) fit();
    },
  };
}

function nodeData({ name, type, label }) {
  return { id: nodeId(name), name, type, label: clipped(label, LABEL_CHARACTERS) };
}

function edgeData(edge) {
  const label = clipped(words(edge.type), LABEL_CHARACTERS);
  return {
    id: edgeId(edge),
    source: nodeId(edge.subject),
    target: nodeId(edge.object),
    label,
    status: edge.status,
    edge,
  };
}

/** A canvas cannot read the style sheet's variables, so an element resolves them. */
function colour(variable) {
  const probe = document.body.appendChild(h("span.probe", { "--probe": variable }));
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

function styles() {
  const [text, muted, border, surface, accent] = ["text", "muted", "strong-border", "surface", "accent"].map((name) =>
    colour(`var(--${name})`),
  );
  const size = (node) => 16 + 4 * Math.sqrt(node.degree());
  const label = {
    label: "data(label)",
    "font-family": getComputedStyle(document.body).fontFamily,
    "text-background-color": surface,
    "text-background-opacity": 0.9,
    "text-background-padding": 2,
    "overlay-opacity": 0,
  };
  const node = {
    width: size,
    height: size,
    color: text,
    "font-size": 13,
    "text-valign": "bottom",
    "text-margin-y": 6,
    "text-wrap": "wrap",
    "text-max-width": 92,
  };
  const edge = {
    width: 1.4,
    color: muted,
    "font-size": 10.5,
    "curve-style": "bezier",
    "text-rotation": "autorotate",
    "text-events": "yes",
  };
  const stroke = (shade) => ({
    "line-color": shade,
    "target-arrow-color": shade,
    "target-arrow-shape": "triangle",
    "arrow-scale": 0.8,
  });
  return [
    { selector: "node", style: { ...label, ...node, "background-color": colour(hueOf("")) } },
    ...Object.keys(HUES).map((type) => ({
      selector: `node[type="${type}"]`,
      style: { "background-color": colour(hueOf(type)) },
    })),
    { selector: 'node[type="record"]', style: { shape: "round-rectangle", color: muted, "font-size": 11 } },
    {
      selector: "node.chosen",
      style: { "outline-width": 2, "outline-offset": 3, "outline-color": accent, "font-weight": 600 },
    },
    { selector: "node.above", style: { "text-valign": "top", "text-margin-y": -6 } },
    { selector: "edge", style: { ...label, ...edge, ...stroke(border) } },
    { selector: 'edge[status="disputed"]', style: { "line-style": "dashed" } },
    { selector: "edge.chosen", style: { ...stroke(accent), width: 2.5, color: accent } },
  ];
}
