// Queries written as JavaScript: __.filter(...), or __.chain().filter(...).map(...).value().
// The steps run here, over a scan of the logical partition.
/* global badRequest, callHost, deliver, optionsAndCallback */
/* exported makeQueryMethods */

/** @typedef {{apply: (rows: any[]) => any[], sorts?: boolean}} Step */

const CHAIN_PAGE_DEFAULT = 100;
const CHAIN_SCAN_PAGE = 1000;
/** The order of ORDER BY. */
const TYPE_ORDER = ["undefined", "null", "boolean", "number", "string", "array", "object"];

/** @param {unknown} value */
function typeRank(value) {
  return TYPE_ORDER.indexOf(value === null ? "null" : Array.isArray(value) ? "array" : typeof value);
}

/**
 * @param {any} a
 * @param {any} b
 */
function compareValues(a, b) {
  return typeRank(a) - typeRank(b) || (typeof a === "object" ? 0 : Number(a > b) - Number(a < b));
}

/**
 * As in SQL, a path that an item lacks is undefined rather than an error.
 * @param {unknown} given
 * @returns {(...rows: any[]) => any}
 */
function selector(given) {
  if (typeof given !== "function") throw badRequest("A query step needs a function.");
  return (...rows) => {
    try {
      return given(...rows);
    } catch (error) {
      if (error instanceof TypeError && /of (undefined|null)$/.test(error.message)) return undefined;
      throw error;
    }
  };
}

/**
 * @param {(row: any) => any} select
 * @returns {Step}
 */
function mapStep(select) {
  return { apply: (rows) => rows.map((row) => select(row)).filter((row) => row !== undefined) };
}

/**
 * @param {(row: any) => any} select
 * @param {1 | -1} direction
 * @returns {Step}
 */
function sortStep(select, direction) {
  const apply = (/** @type {any[]} */ rows) =>
    rows
      .map((row) => [select(row), row])
      .sort((a, b) => direction * compareValues(a[0], b[0]))
      .map((pair) => pair[1]);
  return { apply, sorts: true };
}

/**
 * Each takes its own arguments from the front, and leaves the options and the callback.
 * @type {Record<string, (args: any[]) => Step>}
 */
const stepMakers = {
  filter(args) {
    const keeps = selector(args.shift());
    return { apply: (rows) => rows.filter((row) => keeps(row)) };
  },
  map: (args) => mapStep(selector(args.shift())),
  pluck(args) {
    const name = args.shift();
    if (typeof name !== "string" || !name) throw badRequest("pluck needs a property's name.");
    return mapStep((row) => row?.[name]);
  },
  flatten(args) {
    const shallow = (typeof args[0] === "boolean" || args[0] === undefined) && args.shift();
    return { apply: (rows) => rows.flat(shallow ? 1 : Infinity) };
  },
  sortBy: (args) => sortStep(selector(args.shift()), 1),
  sortByDescending: (args) => sortStep(selector(args.shift()), -1),
  unwind(args) {
    const elementsOf = selector(args.shift());
    const given = typeof args[0] === "function" || args[0] === undefined ? args.shift() : undefined;
    const combine = given ? selector(given) : (_row, element) => element;
    const unwind = (/** @type {any} */ row) => {
      const elements = elementsOf(row);
      return Array.isArray(elements) ? mapStep((each) => combine(row, each)).apply(elements) : [];
    };
    return { apply: (rows) => rows.flatMap(unwind) };
  },
};

/**
 * @param {string | undefined} continuation
 * @param {number} pageSize
 * @returns {HostAnswer | undefined}
 */
function scan(continuation, pageSize) {
  const body = { query: "SELECT * FROM c" };
  return callHost({ verb: "Query", body, options: { continuation, pageSize } });
}

/**
 * Scans until `size` rows have come out of `transform`. One item's rows stay on one page.
 * @param {(rows: any[]) => any[]} transform
 * @param {number} size
 * @param {string} [continuation]
 * @returns {HostAnswer | undefined}
 */
function streamedPage(transform, size, continuation) {
  const body = [];
  for (let wanted = Math.min(size, CHAIN_SCAN_PAGE), first = true; ; first = false) {
    let page = scan(continuation, wanted);
    if (!page) return first ? undefined : { body, continuation };
    if (page.status >= 400) return page;
    let used = 0;
    const kept = body.length;
    while (used < page.body.length && body.length < size)
      for (const row of transform([page.body[used++]])) body.push(row);
    // Only the server can say where to resume after a part of its page.
    if (used < page.body.length) page = scan(continuation, used);
    if (!page) return { body: body.slice(0, kept), continuation };
    if (page.status >= 400) return page;
    continuation = page.continuation;
    if (!continuation || body.length >= size) return { body, continuation };
    wanted = CHAIN_SCAN_PAGE;
  }
}

/**
 * A sort needs every item, so its continuation is a count of the rows already returned.
 * @param {(rows: any[]) => any[]} transform
 * @param {number} size
 * @param {string} [continuation]
 * @returns {HostAnswer | undefined}
 */
function sortedPage(transform, size, continuation) {
  const start = Number(continuation ?? 0);
  if (!Number.isInteger(start) || start < 0)
    return { status: 400, message: "The continuation is not from this query." };
  const all = streamedPage((rows) => rows, Infinity);
  if (!all || all.continuation) return undefined;
  if (all.status >= 400) return all;
  const rows = transform(all.body);
  const end = start + size;
  return { body: rows.slice(start, end), continuation: end < rows.length ? `${end}` : undefined };
}

/**
 * @param {((body: any) => void) | undefined} respond Takes the rows of a query with no callback.
 * @returns {Record<string, Function>}
 */
function makeQueryMethods(respond) {
  /**
   * @param {Step[]} steps
   * @param {any[]} rest The options and the callback.
   */
  function run(steps, rest) {
    const [options, callback] = optionsAndCallback(...rest);
    if (!callback && !respond) throw badRequest("A query in a pre-trigger needs a callback.");
    const transform = (/** @type {any[]} */ input) =>
      steps.reduce((rows, step) => step.apply(rows), input);
    const size = options.pageSize < 0 ? Infinity : options.pageSize || CHAIN_PAGE_DEFAULT;
    const page = steps.some((step) => step.sorts) ? sortedPage : streamedPage;
    const respondOrThrow = (/** @type {Error} */ error, /** @type {any[]} */ rows) => {
      if (error) throw error;
      respond(rows);
    };
    const answer = page(transform, size, options.continuation ?? undefined);
    return { isAccepted: deliver(answer, callback ?? respondOrThrow) };
  }

  /** @param {(step: Step, rest: any[]) => object} then */
  function stepMethods(then) {
    const methods = {};
    for (const name of Object.keys(stepMakers))
      methods[name] = (...args) => then(stepMakers[name](args), args);
    return methods;
  }

  /** @param {Step[]} steps */
  function chain(steps) {
    const methods = stepMethods((step, rest) => {
      if (rest.length > 0) throw badRequest("In a chain, only value takes options and a callback.");
      return chain([...steps, step]);
    });
    return { ...methods, isAccepted: true, value: (...rest) => run(steps, rest) };
  }

  return { ...stepMethods((step, rest) => run([step], rest)), chain: () => chain([]) };
}
