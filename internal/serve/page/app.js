// Signing in, the waiting questions and the history.
import { Refusal, api, asJSON, askNumber, attempt, byId, make, report } from "./api.js";
import { showEnrolment, showSettings } from "./admin.js";

/**
 * @typedef {{command: string, class: string, reason: string, destinations?: string[]}} Part
 * @typedef {{script: string, class: string, reason: string, commands?: Part[], notes?: string[]}} Item
 * @typedef {{items: Item[], host: string, source: string, dir: string}} Question
 * @typedef {{id: string, digest: string, expires: string, asked_by: string, refusals: number, question: Question}} Entry
 * @typedef {{time: string, state: string, command: string, class: string, host: string, approver_name?: string, proof?: string}} Decision
 */

/** A card that has just moved must not take a tap that was meant for another. */
const settling = 700;
let moved = 0;

/** @param {[string, string][]} rows @returns {HTMLElement} */
function facts(rows) {
  return make("dl", {}, ...rows.filter(([, value]) => value).flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]));
}

/** @param {string} name @returns {HTMLElement} */
function label(name) {
  return make("span", { className: "class " + name }, name);
}

/** @param {Item} item @returns {HTMLElement} */
function describe(item) {
  const parts = item.commands ?? [];
  const others = parts.length === 1 && parts[0].command === item.script ? [] : parts;
  return make("div", {},
    make("p", {}, label(item.class), " " + (item.reason || (parts[0]?.reason ?? ""))),
    make("pre", {}, item.script),
    ...others.map((part) => make("p", {}, label(part.class), " ", make("code", {}, part.command), make("span", { className: "faint" }, " " + part.reason))),
    facts([["to", [...new Set(parts.flatMap((part) => part.destinations ?? []))].join(", ")], ...(item.notes ?? []).map((note) => /** @type {[string, string]} */ (["note", note]))]));
}

/** @param {Entry} entry @returns {HTMLElement} */
function card(entry) {
  const q = entry.question, path = "questions/" + entry.id;
  const problem = make("p", { className: "problem", hidden: true }), proof = make("div", {});
  /** @param {object} given @returns {Promise<unknown>} */
  const approve = (given) => api("POST", path + "/answer", { approve: true, digest: entry.digest, ...given });
  /** @returns {Promise<unknown>} */
  const begin = async () => {
    if (performance.now() - moved < settling) throw new Error("The list has just moved. Check that this is the one, and tap again.");
    const challenge = await api("POST", path + "/challenge");
    switch (challenge.proof) {
      case "sum":
        return proof.replaceChildren(askNumber(`What is ${challenge.sum}?`, problem, (sum) => approve({ sum }).finally(() => proof.replaceChildren())));
      case "totp":
        return proof.replaceChildren(askNumber("The code from your authenticator app", problem, (totp) => approve({ totp })));
      case "webauthn":
        return approve({ webauthn: asJSON(await navigator.credentials.get({ publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(challenge.webauthn) })) });
    }
    return approve({});
  };
  return make("article", { id: entry.id },
    make("p", { className: "flag", hidden: !entry.refusals }, `Asked again after ${entry.refusals === 1 ? "a refusal" : entry.refusals + " refusals"}.`),
    ...q.items.map(describe),
    facts([["in", q.dir], ["from", `${q.source} on ${q.host}, as ${entry.asked_by}`], ["until", new Date(entry.expires).toLocaleTimeString()]]),
    make("div", { className: "row" },
      make("button", { className: "no", onclick: attempt(problem, () => api("POST", path + "/answer", { approve: false })) }, "Deny"),
      make("button", { className: "yes", onclick: attempt(problem, begin) }, "Approve")),
    proof, problem);
}

/** Leaves the cards that are there alone, since one may be half answered. @param {Entry[]} entries @returns {void} */
function showQuestions(entries) {
  const list = byId("questions"), waiting = new Set(entries.map((entry) => entry.id));
  for (const gone of [...list.children].filter((child) => !waiting.has(child.id))) {
    gone.remove();
    moved = performance.now();
  }
  list.append(...entries.filter((entry) => !document.getElementById(entry.id)).map(card));
  byId("quiet").hidden = entries.length > 0;
  document.title = entries.length ? `(${entries.length}) ua` : "ua";
}

/** @param {Decision} d @returns {HTMLElement} */
function decision(d) {
  const how = (d.approver_name ? " by " + d.approver_name : "") + (d.proof && d.proof !== "none" ? ", with " + d.proof : "");
  return make("li", {}, label(d.state), how, make("span", { className: "faint" }, ` · ${d.class} on ${d.host} · ${new Date(d.time).toLocaleString()}`), make("code", {}, d.command));
}

/** Returns only by a refusal. @returns {Promise<void>} */
async function follow() {
  for (let version = "", standing = ""; ;) {
    try {
      const me = await api("GET", "me");
      if (standing !== (standing = JSON.stringify(me))) {
        byId("who").textContent = `${me.name} (${me.role})`;
        showEnrolment(me.invited);
        if (me.role === "admin") await showSettings();
      }
      const news = await api("GET", "questions?wait=20&after=" + version);
      version = news.version;
      showQuestions(news.questions);
      byId("desk").hidden = byId("sign-out").hidden = false;
      byId("history").replaceChildren(...(await api("GET", "history")).decisions.slice(0, 50).map(decision));
      report(byId("notice"), "");
    } catch (problem) {
      if (problem instanceof Refusal && problem.status < 500) throw problem;
      version = "";
      showQuestions([]);
      report(byId("notice"), "The server does not answer. Trying again…");
      await new Promise((resume) => setTimeout(resume, 2000));
    }
  }
}

/** @param {string} token @returns {void} */
function restartWith(token) {
  sessionStorage.setItem("token", token);
  history.replaceState(null, "", location.pathname);
  location.reload();
}

/** @returns {Promise<void>} */
async function start() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) return restartWith(given);
  if (sessionStorage.getItem("token")) await follow().catch((problem) => report(byId("notice"), problem));
  const ways = await api("GET", "auth");
  byId("desk").hidden = byId("sign-out").hidden = true;
  byId("who").textContent = "";
  byId("sign-in").hidden = false;
  byId("by-key").hidden = !ways.api_key;
  byId("by-oidc").hidden = !ways.oidc;
}

addEventListener("hashchange", start);
byId("sign-out").onclick = () => restartWith("");
byId("by-key").onsubmit = attempt(byId("notice"), async () => restartWith(/** @type {HTMLInputElement} */ (byId("key")).value.trim()));
start().catch((problem) => report(byId("notice"), problem));
