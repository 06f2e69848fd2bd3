// What this tab remembers over a reload or Back: its job and its options, but no file and no key.
// A browser may refuse storage. The page then works, and forgets.

const keyOf = (name) => `treeaudit ${location.pathname} ${name}`;

export function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(keyOf(name)));
  } catch {
    return null;
  }
}

export function remember(name, value) {
  try {
    sessionStorage.setItem(keyOf(name), JSON.stringify(value));
  } catch {
    // See above.
  }
}
