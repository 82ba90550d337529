// The Markdown that the wiki writes, as nodes. Anything else, HTML included, stays text.

import { h } from "./dom.js";

const INLINE =
  /\\([!-/:-@[-`{-~])|(&lt;)|`([^`]+)`|\[\[([^[\]|]+?)(?:\\?\|([^[\]]*))?\]\]|\[\^(\d+)\]|\*\*((?:\\.|[^\\])+?)\*\*/g;

/** `links.page(name, label)` and `links.citation(number)` make the two kinds of link. */
export function markdown(text, links) {
  const blocks = [];
  const addItem = (tag, item) => {
    if (blocks.at(-1)?.localName !== tag) blocks.push(h(tag));
    blocks.at(-1).append(item);
  };
  for (const line of text.split("\n").filter((each) => each.trim())) {
    let found;
    if ((found = line.match(/^(#{1,5}) (.*)/))) blocks.push(h(`h${found[1].length + 1}`, inline(found[2], links)));
    else if ((found = line.match(/^( *)- (.*)/)))
      addItem("ul", h(found[1] ? "li.nested" : "li", inline(found[2], links)));
    else if ((found = line.match(/^\[\^(\d+)\]: (.*)/)))
      addItem("ol", h("li", { value: found[1] }, inline(found[2], links)));
    else blocks.push(h("p", inline(line, links)));
  }
  return blocks;
}

function inline(text, links) {
  const nodes = [];
  let end = 0;
  for (const found of text.matchAll(INLINE)) {
    const [whole, escaped, less, code, page, label, citation, bold] = found;
    nodes.push(text.slice(end, found.index));
    end = found.index + whole.length;
    if (code) nodes.push(h("code", code));
    else if (page) nodes.push(links.page(page, label || page));
    else if (citation) nodes.push(links.citation(Number(citation)));
    else if (bold) nodes.push(h("strong", inline(bold, links)));
    else nodes.push(less ? "<" : escaped);
  }
  return [...nodes, text.slice(end)];
}
