// Preact with htm's templates, which put values in as text and never as markup.
import htm from "../third_party/htm/index.js";
import { h } from "../third_party/preact/index.js";

export { h, render } from "../third_party/preact/index.js";
export { useEffect, useErrorBoundary, useId, useLayoutEffect, useMemo, useRef, useState } from "../third_party/preact/hooks.js";

/** @typedef {import("../third_party/preact/index.js").ComponentChildren} View */

export const html = htm.bind(h);
