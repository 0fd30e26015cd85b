// Elements, links and requests. Strings only ever become text nodes, so no word can be taken for markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const update = (element, attributes) => filled(element, attributes, []);

export const address = (state) => `#${new URLSearchParams(state)}`;

// Characters that would be invisible, or would reorder the text around them, are written as escapes.
export const visible = (word) =>
  word.replace(/^ +$|[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (found) => `\\u{${found.charCodeAt(0).toString(16)}}`);

export const nameOf = ({ word, title }) => visible(title ?? word);

// A word, or a title followed by its id.
export const titled = (entry) => (entry.title ? [nameOf(entry), " ", html("small", {}, visible(entry.word))] : [nameOf(entry)]);

export const wordLink = (entry, state = { word: entry.word }) =>
  html("a", { href: address(state), class: "word", dir: "auto" }, ...titled(entry));

export async function ask(question, ...words) {
  const response = await fetch(`api/${question}?${new URLSearchParams(words.map((word) => ["word", word]))}`).catch(() => {
    throw new Error("The server does not answer. Run wordvane explore again, and open the address that it prints.");
  });
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => ({ error: `The server refused the request (${response.status}).` }));
  throw new Error(refusal.error);
}
