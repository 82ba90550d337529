// Entities and their edges. The panel beside the drawing does all that the drawing does, for a keyboard.

import { go, here, link, note, param } from "../address.js";
import { get, recordPath } from "../api.js";
import { fill, h } from "../dom.js";
import { capital, clipped, count, percent, words } from "../format.js";
import { period, recordRow, statusBadge } from "../records.js";
import { action, empty, header, iconButton, load, searchBox, toast, whenTyped } from "../widgets.js";
import { createCanvas, edgeId, hueOf } from "./canvas.js";

/** How many nodes one step brings in (a phone has room for fewer), and how many can still be read. */
const STEP = innerWidth < 760 ? 9 : 16;
const MOST_NODES = 80;

const address = (values) => link("/knowledge-graph", { records: param("records"), ...values });
const swatch = (type) => h("i.swatch", { "--swatch": hueOf(type) });
const walk = (route, query) => get(`/graph/${route}`, { ...query, records: param("records") === "1" });

export function graph({ signal }) {
  const [start, end] = [param("start"), param("end")];
  const onchange = ({ target }) => go(here({ records: target.checked ? "1" : null }));
  const records = h(
    "label.check",
    h("input", { type: "checkbox", checked: param("records") === "1", onchange }),
    "Show records",
  );
  const content = load(async () => {
    const isPath = Boolean(start && end);
    const found = await (isPath ? walk("path", { start, end }) : walk("neighbours", { start, limit: STEP }));
    signal.throwIfAborted();
    if (found.entities.length || found.records.length) return new Explorer(found, isPath).resume(signal);
    if (isPath) return h(".card", noPath(start, end, found.truncated));
    return h(
      ".card",
      empty("graph", "No entities yet", "People, places and things appear here as conversations name them."),
    );
  });
  const finder = entityFinder("Find an entity", (name) => address({ start: name }));
  return [header("Graph", "Choose an entity to expand it, or an edge to see its evidence.", records, finder), content];
}

function noPath(start, end, cutShort) {
  const back = h("a", { href: address({ start }) }, `Back to ${start}`);
  const hint = param("records") ? "" : " Showing records finds looser ties.";
  return cutShort
    ? empty("graph", "The search was cut short", "There were too many ties to follow, so a path may exist.", back)
    : empty("graph", "No path found", `Nothing joins ${start} and ${end} within six steps.${hint}`, back);
}

/** The nodes that were expanded, in order. One that is there twice was asked for more. */
function opened() {
  try {
    return JSON.parse(param("open")).filter((name) => typeof name === "string");
  } catch {
    return [];
  }
}

function entityFinder(label, addressOf) {
  const matches = h(".menu.matches");
  const [box, input] = searchBox(label, { oninput: whenTyped(() => load(listed, matches)) });
  const match = ({ name, type }) =>
    h("a", { href: addressOf(name) }, h("span", swatch(type), name), h("small.muted", type));

  async function named(signal) {
    const search = input.value.trim();
    return search ? get("/graph/entities", { search, limit: 8 }, signal) : [];
  }

  async function listed(signal) {
    if (!input.value.trim()) return null;
    const entities = await named(signal);
    return entities.length ? entities.map(match) : h("p.muted", "No entity has that name.");
  }

  // Enter may come before the matches of what was last typed, so it asks for itself.
  const onsubmit = async (event) => {
    event.preventDefault();
    try {
      const [first] = await named();
      if (first && input.isConnected) go(addressOf(first.name));
    } catch (error) {
      toast(error.message, { failed: true });
    }
  };
  return h("form.finder", { onsubmit }, box, matches);
}

class Explorer {
  nodes = new Map();
  edges = new Map();
  /** For each expanded node, how many neighbours were asked for and whether it has more. */
  expanded = new Map();
  hidden = new Set(param("hide")?.split(","));
  legend = h(".chips.legend", { role: "group", "aria-label": "Types" });
  panel = h(".stack");

  constructor(found, isPath) {
    this.take(found);
    this.isPath = isPath;
    this.centre = this.nodes.has(param("start")) ? param("start") : this.nodes.keys().next().value;
    // The drawing is laid out from its first node. A path's are put in order, records among entities.
    const order = isPath ? this.stops() : [this.centre, ...this.nodes.keys()];
    this.nodes = new Map(order.map((name) => [name, this.nodes.get(name)]));
    if (!isPath) this.expanded.set(this.centre, { limit: STEP, more: found.truncated });
    if (!param("start")) note({ start: this.centre });
    this.surface = h(".surface", { role: "img" });
    const zoom = h(
      ".zoom",
      iconButton("plus", "Zoom in", () => this.canvas?.zoom(1.25)),
      iconButton("minus", "Zoom out", () => this.canvas?.zoom(0.8)),
      iconButton("fit", "Fit", () => this.canvas?.showAll()),
    );
    const side = h("section.card.padded.panel", { "aria-label": "Details", tabindex: -1 }, this.panel);
    this.element = h(".columns.explorer", h(".card.stage", this.legend, this.surface, zoom), side);
  }

  /** Expands again what the address names, and gives the element. */
  async resume(signal) {
    const chosen = param("at");
    for (const name of opened().slice(0, MOST_NODES)) if (this.nodes.size < MOST_NODES) await this.regrow(name);
    if (this.nodes.has(chosen)) this.centre = chosen;
    if (this.isPath) this.showPath();
    else this.showNode(this.centre);
    this.start(signal);
    return this.element;
  }

  async regrow(name) {
    try {
      await this.grow(name);
    } catch (error) {
      // It may have been forgotten since.
      if (error.status !== 404) throw error;
    }
  }

  async grow(name) {
    const limit = (this.expanded.get(name)?.limit ?? 0) + STEP;
    const found = await walk("neighbours", { start: name, limit });
    this.take(found);
    this.expanded.set(name, { limit, more: found.truncated });
    this.isPath = false;
  }

  async start(signal) {
    try {
      const handlers = { onNode: (name) => this.expand(name), onEdge: (edge) => this.showEdge(edge) };
      // It measures its container, which is on the page by the next frame.
      await new Promise(requestAnimationFrame);
      this.canvas = await createCanvas(this.surface, { ...handlers, signal });
      this.draw();
      this.canvas.choose({ name: this.centre });
    } catch (error) {
      if (!signal.aborted) toast(`The graph could not be drawn: ${error.message}`, { failed: true });
    }
  }

  take({ entities, records, edges }) {
    for (const entity of entities) this.nodes.set(entity.name, { ...entity, label: entity.name });
    for (const record of records)
      this.nodes.set(record.id, { name: record.id, type: "record", label: clipped(record.text, 60), record });
    for (const edge of edges) this.edges.set(edgeId(edge), edge);
  }

  shows = (name) => !this.hidden.has(this.nodes.get(name).type);
  visibleEdges = () => [...this.edges.values()].filter((edge) => this.shows(edge.subject) && this.shows(edge.object));

  draw() {
    const [nodes, edges] = [[...this.nodes.values()].filter((node) => this.shows(node.name)), this.visibleEdges()];
    this.surface.ariaLabel = `A graph of ${count(nodes.length, "node")} and ${count(edges.length, "edge")}`;
    const types = [...new Set([...this.nodes.values()].map((node) => node.type))].sort();
    if (types.length !== this.legend.children.length)
      fill(
        this.legend,
        types.map((type) => this.typeSwitch(type)),
      );
    this.canvas?.draw(nodes, edges, { isPath: this.isPath });
  }

  typeSwitch(type) {
    const onclick = ({ currentTarget }) => {
      if (!this.hidden.delete(type)) this.hidden.add(type);
      currentTarget.ariaPressed = String(!this.hidden.has(type));
      note({ hide: [...this.hidden].join(",") || null });
      this.draw();
      if (!this.isPath) this.showNode(this.centre);
    };
    return h("button.chip", { "aria-pressed": String(!this.hidden.has(type)), onclick }, swatch(type), capital(type));
  }

  async expand(name, { further = false } = {}) {
    this.centre = name;
    if (further || !this.expanded.has(name)) {
      if (this.nodes.size + STEP > MOST_NODES) return go(address({ start: name }));
      try {
        await this.grow(name);
        if (!this.element.isConnected) return;
        note({ open: JSON.stringify([...opened(), name]) });
        this.draw();
      } catch (error) {
        toast(error.message, { failed: true });
      }
    }
    note({ at: this.centre });
    this.showNode(this.centre);
  }

  show(chosen, ...content) {
    this.canvas?.choose(chosen);
    if (this.panel.contains(document.activeElement)) this.panel.parentElement.focus({ preventScroll: true });
    fill(this.panel, content);
  }

  nodeButton(name) {
    const { type, label } = this.nodes.get(name);
    return h("button.plain", { onclick: () => this.expand(name) }, swatch(type), label);
  }

  edgeButton(edge, arrow) {
    return h(
      "button.plain.muted",
      { title: "Show the evidence", onclick: () => this.showEdge(edge) },
      `${words(edge.type)} ${arrow}`,
    );
  }

  showNode(name) {
    const { label, type, aliases = [], sources = [], record } = this.nodes.get(name);
    const touching = this.visibleEdges().filter((edge) => [edge.subject, edge.object].includes(name));
    const tie = (edge) =>
      edge.subject === name
        ? h("li", this.edgeButton(edge, "→"), this.nodeButton(edge.object))
        : h("li", this.edgeButton(edge, "←"), this.nodeButton(edge.subject));
    const mentions = async () =>
      h(".rows.flush", (await Promise.all(sources.slice(0, 3).map((id) => get(recordPath(id))))).map(recordRow));
    this.show(
      { name },
      record
        ? h(".rows.flush", recordRow(record))
        : h("div", h("h2.title", label), h("p.muted", [capital(type), ...aliases].join(" · "))),
      entityFinder("Find a path to…", (end) => address({ start: name, end })),
      h("h3", "Edges"),
      touching.length ? h("ul.ties", touching.map(tie)) : h("p.muted", "None here. Showing records finds looser ties."),
      this.expanded.get(name)?.more &&
        this.nodes.size + STEP <= MOST_NODES &&
        action("button", "Show more", () => this.expand(name, { further: true })),
      sources.length > 0 && [h("h3", "Lately named in"), load(mentions)],
    );
  }

  showEdge(edge) {
    this.show(
      { edge },
      h(".path", this.nodeButton(edge.subject), h("span.muted", `${words(edge.type)} ↓`), this.nodeButton(edge.object)),
      h(".meta", statusBadge(edge.status), `${period(edge)} · ${percent(edge.weight)} sure`),
      h("h3", "Evidence"),
      edge.evidence.length
        ? h(".rows.flush", edge.evidence.map(recordRow))
        : h("p.muted", "The record at its end is the evidence."),
    );
  }

  stops() {
    const stops = [this.centre];
    for (const edge of this.edges.values()) stops.push(edge.subject === stops.at(-1) ? edge.object : edge.subject);
    return stops;
  }

  showPath() {
    const stops = this.stops();
    const step = (edge, place) => [
      this.edgeButton(edge, edge.subject === stops[place] ? "↓" : "↑"),
      this.nodeButton(stops[place + 1]),
    ];
    const steps = [...this.edges.values()].map(step);
    this.show(
      {},
      h("h2.title", `A path of ${count(steps.length, "step")}`),
      h(".path", this.nodeButton(this.centre), steps),
    );
  }
}
