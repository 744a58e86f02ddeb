// Numbers as people type them. Whatever could mean two things gets a problem, and no guess.
const NOTATIONS = [
  // Each is the whole part, with any marks between its thousands, and then the decimals.
  /^(\d*)(?:\.(\d*))?$/, // 1234.5
  /^([1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d*))?$/, // 1,234.5 and 1,23,456
  /^([1-9]\d{0,2}(?:[ ']\d{3})+)(?:[.,](\d+))?$/, // 1 234,5 and 1'234.5
  /^([1-9]\d{0,2}(?:\.\d{3})+)(?:,(\d+))?$/, // 1.234,5
  /^(\d*),(\d\d?)$/, // 35,5
  /^(0),(\d+)$/, // 0,125
];
const POWERS = { k: 3, thousand: 3, million: 6 };

// Returns {amount} or {problem}. The field's label may name a unit, and its sample shows the form.
function readNumber(typed, label = "", sample = "1,250") {
  const unreadable = { problem: `Enter one number, such as ${sample}.` };
  let text = typed.toLowerCase()
    .replace(/[¼½¾]/g, fraction => ` ${fraction.normalize("NFKC").replace("⁄", "/")}`)
    .replace(/[！-～]/g, wide => wide.normalize("NFKC"))
    .replace(/[−–]/g, "-").replace(/’/g, "'").replace(/\s+/g, " ").trim();

  const currency = text.match(/\p{Sc}/u)?.[0];
  const isOtherCurrency = currency && /\p{Sc}/u.test(label) && !label.includes(currency);
  if (isOtherCurrency) return { problem: `This figure is not in ${currency}. Enter it like ${sample}.` };
  // Without the sign in the label, 35% may be 35 or 0.35.
  if (text.endsWith("%") && !label.includes("%")) return { problem: `Enter it without %, like ${sample}.` };
  text = text.replace(/^([-+]?) ?\p{Sc} ?| ?[%\p{Sc}]$/u, "$1");

  const [, sign, digits, power] = text.match(/^([-+]?) ?(.*?) ?(k|thousand|million)?$/);
  // Where the examples themselves have three decimals, the point is no mark between thousands.
  if (/^[1-9]\d{0,2}\.\d{3}$/.test(digits) && !/\.\d{3}/.test(sample)) {
    const decimal = digits.endsWith("0") ? Number(digits) : `${digits}0`;
    return { problem: `${digits} can mean two things. Enter ${digits.replace(".", "")} or ${decimal}.` };
  }
  const size = fractionOf(digits) ?? decimalOf(digits);
  const amount = Number(`${sign}${size}e${POWERS[power] ?? 0}`);
  return Math.abs(amount) <= Number.MAX_SAFE_INTEGER ? { amount } : unreadable;
}

// Halves, thirds, quarters and eighths. Anything else with a stroke may be a date.
function fractionOf(digits) {
  const [, whole = 0, above, below] = digits.match(/^(?:(\d+) )?([1-7])\/([2348])$/) ?? [];
  return above < below ? Number(whole) + above / below : undefined;
}

function decimalOf(digits) {
  const [, whole, decimals = ""] = NOTATIONS.map(each => digits.match(each)).find(Boolean) ?? [];
  return whole?.replace(/\D/g, "").concat(".", decimals);
}
