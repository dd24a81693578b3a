// Numbers and times as text. What is unknown is a dash, and never zero.

export const DASH = "–";

/**
 * @param {(value: number) => string} show
 * @returns {(value: number | null | undefined) => string}
 */
const ifKnown = (show) => (value) => (value === null || value === undefined ? DASH : show(value));

/** @param {Intl.NumberFormatOptions} options */
const numbers = (options) => new Intl.NumberFormat("en-US", options).format;

const USD = /** @type {const} */ ({ style: "currency", currency: "USD" });
const cents = numbers(USD);
const fractions = numbers({ ...USD, minimumFractionDigits: 4 });
const specks = numbers({ ...USD, maximumSignificantDigits: 2 });
const short = numbers({ notation: "compact", maximumSignificantDigits: 3 });
const tenths = numbers({ style: "percent", maximumFractionDigits: 1 });
const rough = numbers({ maximumSignificantDigits: 3 });

export const count = ifKnown(numbers({ maximumFractionDigits: 0 }));
export const decimal = ifKnown(numbers({ maximumFractionDigits: 3 }));
export const compact = ifKnown((value) => (value < 100_000 ? count(value) : short(value)));
export const tick = ifKnown(short);
export const percent = ifKnown((share) => (share > 0 && share < 0.001 ? "<0.1%" : tenths(share)));

/** However small a cost is, it is not rounded to nothing. */
export const money = ifKnown((usd) => {
  if (usd >= 1 || usd === Math.round(usd * 100) / 100) return cents(usd);
  return usd >= 0.001 ? fractions(usd) : specks(usd);
});

export const duration = ifKnown((ms) => {
  if (ms < 999.5) return `${ms < 10 ? rough(ms) : count(ms)} ms`;
  if (ms < 120_000) return `${rough(ms / 1000)} s`;
  if (ms < 3_600_000) return `${rough(ms / 60_000)} min`;
  return ms < 172_800_000 ? `${rough(ms / 3_600_000)} h` : `${rough(ms / 86_400_000)} days`;
});

/**
 * @param {number} amount
 * @param {string} noun
 */
export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/**
 * In the reader's time zone.
 * @param {Intl.DateTimeFormatOptions} options
 * @returns {(time: string | number) => string}
 */
function times(options) {
  const { format } = new Intl.DateTimeFormat("en-US", { hourCycle: "h23", ...options });
  return (time) => (Number.isNaN(new Date(time).getTime()) ? DASH : format(new Date(time)));
}

const DAY = /** @type {const} */ ({ month: "short", day: "numeric" });
const CLOCK = /** @type {const} */ ({ hour: "2-digit", minute: "2-digit" });

export const day = times(DAY);
export const clock = times(CLOCK);
export const minute = times({ ...DAY, ...CLOCK });
export const second = times({ ...DAY, ...CLOCK, second: "2-digit" });
export const instant = times({ dateStyle: "medium", timeStyle: "long" });

/**
 * A captured value: text as it is, and anything else as JSON.
 * @param {unknown} value
 */
export const captured = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));
