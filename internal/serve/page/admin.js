// Enrolling a proof, and what only an admin sees.
import { api, asJSON, askNumber, attempt, byId, make } from "./api.js";

/**
 * @typedef {{name: string, role: string}} Key
 * @typedef {{subject: string, name: string, enrolled: string[], invited: string[]}} Person
 */

/** @type {Record<string, string>} */
const titles = { totp: "authenticator app", webauthn: "passkey" };

/** @param {string} proof @returns {HTMLElement} */
function invitation(proof) {
  const path = "me/enrolments/" + proof, problem = make("p", { className: "problem", hidden: true }), steps = make("div", {});
  /** @param {object} given @returns {Promise<void>} */
  const finish = (given) => api("PUT", path, given).then(() => card.remove());
  /** @returns {Promise<void>} */
  const begin = async () => {
    const offer = await api("POST", path);
    if (proof === "webauthn") {
      return finish({ webauthn: asJSON(await navigator.credentials.create({ publicKey: PublicKeyCredential.parseCreationOptionsFromJSON(offer.webauthn) })) });
    }
    steps.replaceChildren(
      make("p", {}, "Scan this, or ", make("a", { href: offer.uri }, "open it in the app"), "."),
      make("img", { src: offer.qr, alt: "QR code" }), make("p", {}, make("code", {}, offer.secret)),
      askNumber("The code that it shows", problem, (totp) => finish({ totp })));
  };
  steps.append(make("div", { className: "row" }, make("button", { className: "yes", onclick: attempt(problem, begin) }, "Enrol")));
  const card = make("article", { id: "enrol-" + proof }, make("p", {}, `You are invited to enrol your ${titles[proof]}.`), steps, problem);
  return card;
}

/** @param {string[]} invited @returns {void} */
export function showEnrolment(invited) {
  const place = byId("enrol");
  for (const card of [...place.children]) if (!invited.some((proof) => card.id === "enrol-" + proof)) card.remove();
  place.append(...invited.filter((proof) => !document.getElementById("enrol-" + proof)).map(invitation));
}

/** @param {string[]} choices @param {string} chosen @param {string} name @returns {HTMLSelectElement} */
function choice(choices, chosen, name) {
  return make("select", { ariaLabel: name }, ...choices.map((value) => make("option", { selected: value === chosen }, value)));
}

/** @param {string} [newKey] @returns {Promise<void>} */
export async function showSettings(newKey = "") {
  const [proofs, { people }, { keys }] = await Promise.all(["proofs", "people", "keys"].map((path) => api("GET", path)));
  const problem = make("p", { className: "problem", hidden: true });
  /** @param {string} method @param {string} path @param {() => object | undefined} [body] @returns {(event: Event) => void} */
  const change = (method, path, body) => attempt(problem, async () => {
    if (method !== "DELETE" || confirm("Remove it?")) await showSettings((await api(method, path, body?.())).key);
  });
  /** @param {string} text @param {...HTMLElement} controls @returns {HTMLElement} */
  const row = (text, ...controls) => make("div", { className: "row" }, make("span", {}, text), ...controls);
  /** @param {string} name @returns {HTMLElement} */
  const proofRow = (name) => {
    const select = choice(["none", "sum", "totp", "webauthn"], proofs[name], name);
    select.onchange = change("PUT", "proofs/" + name, () => ({ proof: select.value }));
    return row(name, select);
  };
  /** @param {Person} person @returns {HTMLElement} */
  const personRow = (person) => make("article", {}, make("strong", {}, person.name), ...Object.entries(titles).map(([proof, title]) => {
    const path = `people/${encodeURIComponent(person.subject)}/enrolments/${proof}`, invited = person.invited.includes(proof);
    return row(title,
      make("button", { onclick: change("DELETE", path), hidden: !person.enrolled.includes(proof) }, "Remove"),
      make("button", { onclick: change("PUT", path), disabled: invited }, invited ? "Invited" : "Invite"));
  }));
  /** @param {Key} key @returns {HTMLElement} */
  const keyRow = (key) => row(`${key.name} (${key.role})`, make("button", { onclick: change("DELETE", "keys/" + key.name) }, "Revoke"));
  const name = make("input", { required: true }), role = choice(["agent", "approver", "admin"], "agent", "role");
  byId("admin").hidden = false;
  byId("settings").replaceChildren(
    make("h3", {}, "The proof that a yes needs"), ...["read_only", "build_test", "write", "destructive", "privileged", "network"].map(proofRow),
    make("h3", {}, "Enrolment"), ...people.map(personRow),
    make("h3", {}, "API keys"), ...keys.map(keyRow),
    make("form", { onsubmit: change("POST", "keys", () => ({ name: name.value, role: role.value })) }, make("label", {}, "New key's name", name), role, make("button", {}, "Add")),
    make("p", { hidden: !newKey }, "It is shown only now: ", make("code", {}, newKey)), problem);
}
