// Whatever comes from the server goes into the page as text.
const LABELS = {
  wall_s: "Wall time, seconds",
  cpu_s: "CPU time, seconds",
  instructions: "Instructions",
  cycles: "Cycles",
  frequency_hz: "Frequency, Hz",
};
const ROUGH_ERROR = 0.5;
const $ = (selector) => document.querySelector(selector);
const form = $("#job");
let profiles = [];
let latest = 0;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function notice(className, title, text = "") {
  const parts = [element("strong", {}, title), element("span", {}, text)];
  return element("div", { className: `notice ${className}` }, ...parts);
}

async function ask(path, { headers, ...options } = {}) {
  const token = $("#token").value.trim();
  const authorization = token ? { Authorization: `Bearer ${token}` } : {};
  try {
    return await fetch(path, { ...options, headers: { ...headers, ...authorization } });
  } catch {
    const msg = "The server cannot be reached.";
    return Response.json({ detail: [{ loc: [], msg }] }, { status: 503 });
  }
}

async function refusal(response) {
  const { detail } = await response.json().catch(() => ({}));
  for (const { loc } of detail ?? []) {
    const fields = loc[1] === "counters" ? ".counter" : `[name="${CSS.escape(loc[1])}"]`;
    form.querySelectorAll(fields).forEach((field) => field.setAttribute("aria-invalid", "true"));
  }
  return notice("bad", "That did not work", detail?.[0].msg ?? `Status ${response.status}.`);
}

function modelRow({ domain, name, held_out_error: error, interval_factor: factor, inputs }) {
  const rough = error > ROUGH_ERROR;
  const percent = `${(100 * error).toFixed(error < 0.0995 ? 1 : 0)}%${rough ? " (rough)" : ""}`;
  const cell = (text, className = "") => element("td", { className }, text);
  return element("tr", {}, cell(domain), cell(name), cell(percent, rough ? "figure warning" : "figure"),
    cell(`÷× ${factor.toFixed(2)}`, "figure"), cell(inputs.join(", "), "long"));
}

function showProfile() {
  const profile = profiles[form.elements.profile.selectedIndex];
  const domains = Object.entries(profile.domains);
  const models = domains.flatMap(([domain, { models }]) =>
    Object.entries(models).map(([name, model]) => ({ domain, name, ...model })));
  const thesis = !models.length;
  const taken = new Set(thesis ? ["cycles"] : models.flatMap((model) => model.inputs));
  // Even where no term takes them, they show whether the work is like the calibration's.
  if (taken.has("cycles")) taken.add("instructions");
  const names = new Set([...Object.keys(LABELS).filter((name) => taken.has(name)), ...taken]);
  const typed = new FormData(form);
  $("#counts").replaceChildren(...[...names].map((name) => {
    const className = Object.hasOwn(LABELS, name) ? "" : "counter";
    const input = element("input", { name, className, value: typed.get(name) ?? "" });
    return element("label", {}, className ? name : LABELS[name], input);
  }));
  const covers = domains.filter(([, each]) => each.covers).map(([name, each]) => `${name}: ${each.covers}`);
  $("#accuracy h2").textContent = `Accuracy of ${profile.name}`;
  $("#about").textContent = [profile.machine.cpu_model, ...covers].filter(Boolean).join(" · ");
  $("#accuracy tbody").replaceChildren(...models.map(modelRow));
  $("#errors").hidden = thesis;
  $("#thesis").hidden = !thesis;
  $("#credit").textContent = [profile.source, profile.credit].filter(Boolean).join(" · ");
  $("#answer").replaceChildren();
  latest += 1;
}

async function estimate() {
  const job = { counters: {} };
  for (const field of form.querySelectorAll("[name]")) {
    field.removeAttribute("aria-invalid");
    if (field.value.trim()) (field.className ? job.counters : job)[field.name] = field.value;
  }
  const asked = ++latest;
  const headers = { Accept: "text/plain", "Content-Type": "application/json" };
  const response = await ask("v1/estimate", { method: "POST", headers, body: JSON.stringify(job) });
  const notices = response.ok ? result(await response.text()) : [await refusal(response)];
  if (asked === latest) $("#answer").replaceChildren(...notices);
}

function result(text) {
  const [figures, ...warnings] = text.trim().split("\nwarning: ");
  const [headline, ...details] = figures.split("\n");
  const boxes = warnings.map((warning) => notice("warning", "Warning", warning));
  const unbroken = headline.replace(/(\S) (?=\S)/g, "$1\u00a0"); // it wraps only between figures
  return [notice("result plain", unbroken, details.join("\n")), ...boxes];
}

async function load() {
  const response = await ask("v1/profiles");
  if (!response.ok) {
    const locked = response.status === 401;
    if (!locked) $("#answer").replaceChildren(await refusal(response));
    else if ($("#token").value) $("#answer").replaceChildren(notice("bad", "That token is wrong"));
    $("#unlock").hidden &&= !locked;
    return;
  }
  profiles = await response.json();
  // Times are what a newcomer has, so start with the profile that does best on them.
  const timeError = (profile) => profile.held_out_error.time ?? Infinity;
  const best = profiles.reduce((one, other) => (timeError(other) < timeError(one) ? other : one));
  const first = profiles.find((profile) => profile.default) ?? best;
  const options = profiles.map((each) => new Option(each.name, each.name, false, each === first));
  form.elements.profile.replaceChildren(...options);
  showProfile();
  $("#unlock").hidden = true;
  form.hidden = $("#accuracy").hidden = false;
  const regions = await ask("v1/grid");
  if (!regions.ok) return;
  $("#regions").replaceChildren(...(await regions.json()).map((each) => new Option(each.name, each.region)));
}

for (const [each, action] of [[form, estimate], [$("#unlock"), load]]) {
  each.addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}
form.elements.profile.addEventListener("change", showProfile);
load();
