// Offers the names in the chosen tables' headers to the column fields. They are only suggestions,
// from the start of a text file: the service reads the table, and any name can be typed.

import { $, element } from "./dom.js";
import { fileEvents, parts } from "./files.js";
import { query } from "./form.js";

const START_BYTES = 2 ** 18;
const HEADER_LINES = 50;
const SEPARATORS = ["\t", ";", "|", ","]; // the comma last, since it may be a decimal mark

function cells(line, separator) {
  const cell = new RegExp(`(?:^|[${separator}]) *(?:"((?:[^"]|"")*)"|([^${separator}]*))`, "g");
  // The leading space lets an empty first cell match, as pandas writes for its index.
  const found = [...` ${line}`.matchAll(cell)];
  return found.map(([, quoted, bare]) => (quoted?.replaceAll('""', '"') ?? bare).trim());
}

/** The first line that some separator makes as wide as the rows below, which passes over titles. */
function delimitedNames(text) {
  const lines = text.split(/\r\n?|\n/, HEADER_LINES).filter((line) => line.trim());
  for (const line of lines) {
    for (const separator of SEPARATORS) {
      const width = cells(lines.at(-2) ?? line, separator).length; // the last line may be cut off
      const row = cells(line, separator);
      if (width > 1 && row.length >= width && row.filter(Boolean).length * 2 > width) return row;
    }
  }
  return [];
}

/** The list under "columns", or else the keys, whether of records or of whole columns. */
function jsonNames(text) {
  const string = String.raw`"(?:[^"\\]|\\.)*"`;
  const listed = text.match(new RegExp(String.raw`"columns"\s*:\s*(\[(?:\s*${string}\s*,?)*\])`));
  if (listed) return JSON.parse(listed[1]);
  const strings = [...text.matchAll(new RegExp(String.raw`(${string})\s*(:)?`, "g"))];
  return strings.filter(([, , colon]) => colon).map(([, key]) => JSON.parse(key));
}

async function namesIn(file, encoding) {
  try {
    const start = await file.slice(0, START_BYTES).arrayBuffer();
    const text = new TextDecoder(encoding, { fatal: true }).decode(start, { stream: true });
    if (text.includes("\0")) return []; // Parquet, xlsx or a compressed file
    const names = /^\s*[[{]/.test(text) ? jsonNames(text) : delimitedNames(text);
    return names.filter(Boolean);
  } catch {
    return []; // the service says what is wrong with the file when it is sent
  }
}

let latest;

async function offer() {
  const encoding = query().get("encoding") ?? "utf-8";
  const tables = parts().filter(({ isTable }) => isTable);
  const reading = (latest = Promise.all(tables.map(({ file }) => namesIn(file, encoding))));
  const names = new Set((await reading).flat());
  if (reading !== latest) return;
  $("#columns").replaceChildren(...[...names].map((value) => element("option", { value })));
}

export function startColumns() {
  fileEvents.addEventListener("change", offer);
  $("[name=encoding]").addEventListener("change", offer);
}
