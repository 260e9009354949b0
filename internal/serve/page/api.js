// What all parts of the page share. Text only ever becomes a text node.

/** An error of the server's. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {string} method @param {string} path @param {object} [body] @returns {Promise<any>} */
export async function api(method, path, body) {
  const response = await fetch("api/v1/" + path, {
    method,
    headers: { Authorization: "Bearer " + (sessionStorage.getItem("token") ?? ""), "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(40_000),
  });
  const reply = response.status === 204 ? {} : await response.json();
  if (!response.ok) throw new Refusal(response.status, reply.error);
  return reply;
}

/** @param {string} id @returns {HTMLElement} */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Shows a message, or none. @param {HTMLElement} place @param {unknown} problem @returns {void} */
export function report(place, problem) {
  place.textContent = problem instanceof Error ? problem.message : String(problem);
  place.hidden = !problem;
}

/** Returns a handler that shows its failure. @param {HTMLElement} place @param {() => Promise<unknown>} work @returns {(event: Event) => void} */
export function attempt(place, work) {
  return (event) => {
    event.preventDefault();
    report(place, "");
    work().catch((problem) => report(place, problem));
  };
}

/** A form for a number. @param {string} label @param {HTMLElement} problem @param {(typed: string) => Promise<unknown>} submit @returns {HTMLFormElement} */
export function askNumber(label, problem, submit) {
  const input = make("input", { inputMode: "numeric", autocomplete: "one-time-code", required: true });
  queueMicrotask(() => input.focus());
  return make("form", { onsubmit: attempt(problem, () => submit(input.value)) }, make("label", {}, label, input), make("button", { className: "yes" }, "Confirm"));
}

/** @param {Credential | null} credential @returns {object} */
export function asJSON(credential) {
  return /** @type {PublicKeyCredential} */ (credential).toJSON();
}
