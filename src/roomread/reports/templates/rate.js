// The participants' page. The server says which trial is next, and every answer names the trial that it was given for.
const $ = (selector) => document.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const video = $("video"), still = $("img"), play = $("#play"), answers = $("#answers");
const DOUBLE_CLICK_MS = 350;

let participant = null, state = null, isBusy = false, shownAt = 0;
// The trial on the screen, and the last answer that was sent from this page.
let shown = null, sent = null;

function show(page, focus) {
  for (const each of all(".page")) each.hidden = each.id !== page;
  $("#who").hidden = page === "enter";
  shown = null;
  video.pause();
  shownAt = performance.now();
  if (focus) $(focus).focus({ preventScroll: true });
}

// It tries until the server answers. A request that arrives twice does no harm.
async function send(act, more = {}) {
  if (isBusy) return;
  isBusy = true;
  const body = JSON.stringify({ participant, ...more });
  let reply = null;
  while (!reply) {
    reply = await fetch(act, { method: "POST", body, signal: AbortSignal.timeout(15000) })
      .then((response) => (response.status < 500 ? response.json() : null))
      .catch(() => null);
    $("#offline").hidden = Boolean(reply);
    if (!reply) await new Promise((resume) => setTimeout(resume, 1000));
  }
  isBusy = false;
  $("#error").hidden = !reply.error;
  $("#error").textContent = reply.error ?? "";
  if (!reply.error) present(reply);
  else if (!state) show("enter", "#code");
}

function present(next) {
  state = next;
  sessionStorage.participant = $("#name").textContent = participant = state.participant;
  $("#bar").hidden = $("#count").hidden = state.page === "welcome";
  Object.assign($("#bar"), { max: state.total || 1, value: state.done ?? 0 });
  $("#count").textContent = `${state.done} / ${state.total}`;
  for (const button of all(".back")) button.disabled = !state.last;
  if (state.page === "welcome") $("#consent") ? show("consent") : show("instructions", "#start");
  else if (state.page === "trial") showTrial(state.trial, false);
  else if (state.page === "pause") show("pause", "#reveal");
  else show("end");
  $("#completion").textContent = state.completion_code ?? "";
}

function showTrial(trial, corrects) {
  show("trial", "#asked");
  shown = { trial, corrects, plays: 0, openedAt: null };
  $("#trial").reset();
  $("#asked").textContent = trial.asked;
  $("#count").textContent = `${state.done + (corrects ? 0 : 1)} / ${state.total}`;
  $("#lines").replaceChildren(...trial.lines.map(([name, text]) => {
    const line = document.createElement("p");
    line.append(Object.assign(document.createElement("b"), { textContent: `${name}: ` }), text);
    return line;
  }));
  $("#trial .back").hidden = corrects;
  $("#cancel").hidden = !corrects;
  $("#media").hidden = trial.media === "text";
  $("#lines").hidden = !trial.lines.length;
  video.hidden = $("#wait").hidden = trial.media !== "video";
  still.hidden = trial.media !== "still";
  play.hidden = $("#unplayable").hidden = answers.disabled = $("#confirm").disabled = true;
  $("#lines").scrollTop = $("#lines").lastChild?.offsetTop ?? 0;
  answers.scrollTop = 0;
  if (corrects && sent?.trial === trial.id && sent.answers) {
    for (const input of all("input", answers)) input.checked = sent.answers[input.name].includes(input.value);
    shown.plays = sent.replays + 1;
    openAnswers();
  }
  load();
}

function load() {
  const source = `clip?${new URLSearchParams({ participant, trial: shown.trial.id })}`;
  $("#unplayable").hidden = true;
  if (shown.trial.media === "text") return openAnswers();
  still.removeAttribute("src");
  if (shown.trial.media === "still") return still.setAttribute("src", source);
  video.src = source;
  shown.openedAt === null ? playClip() : offerPlay();
}

function playClip() {
  const asked = shown;
  play.hidden = true;
  video.currentTime = 0;
  // A phone may play sound only after a tap.
  video.play().then(() => asked.plays++, () => asked === shown && offerPlay());
}

function offerPlay() {
  const isAgain = shown.openedAt !== null;
  Object.assign(play, { hidden: false, className: isAgain ? "again" : "", textContent: play.dataset[isAgain ? "replay" : "play"] });
  if (!isAgain) play.focus();
}

function openAnswers() {
  if (!shown || shown.openedAt !== null) return;
  shown.openedAt = performance.now();
  answers.disabled = false;
  $("#wait").hidden = true;
  answers.querySelector("input").focus({ preventScroll: true });
  allowConfirming();
}

const chosen = () => Object.fromEntries(all("[data-column]").map((group) => [group.dataset.column, all(":checked", group).map((input) => input.value)]));
const allowConfirming = () => ($("#confirm").disabled = answers.disabled || !answers.querySelector(":checked"));

function failed() {
  if (!shown || shown.trial.media === "text") return;
  $("#unplayable").hidden = shown.openedAt !== null;
  offerPlay();
}

function answer(more) {
  if (!isBusy) send("answer", (sent = { trial: shown.trial.id, corrects: shown.corrects, ...more }));
}

video.addEventListener("ended", () => shown && (openAnswers(), offerPlay()));
video.addEventListener("pause", () => shown?.trial.media === "video" && video.paused && video.currentTime > 0 && offerPlay());
video.addEventListener("contextmenu", (event) => event.preventDefault());
still.addEventListener("load", () => shown?.trial.media === "still" && openAnswers());
for (const each of [video, still]) each.addEventListener("error", () => each.hidden || failed());
play.addEventListener("click", () => (video.error || shown.trial.media === "still" ? load() : playClip()));
answers.addEventListener("change", ({ target }) => {
  allowConfirming();
  target.closest("[data-column]").classList.remove("open");
  // The next question may lie below the edge of a phone's screen.
  if (target.type === "radio") target.closest("[data-column]").nextElementSibling?.scrollIntoView({ block: "nearest", behavior: "smooth" });
});

$("#trial").addEventListener("submit", (event) => {
  event.preventDefault();
  if ($("#confirm").disabled) return;
  const open = all("[data-column]").find((group) => !group.querySelector(":checked"));
  for (const group of all("[data-column]")) group.classList.toggle("open", group === open);
  if (open) {
    open.scrollIntoView({ block: "nearest" });
    return open.querySelector("input").focus({ preventScroll: true });
  }
  answer({ answers: chosen(), seconds: (performance.now() - shown.openedAt) / 1000, replays: Math.max(0, shown.plays - 1) });
});
$("#enter").addEventListener("submit", (event) => {
  event.preventDefault();
  participant = $("#code").value;
  send("state");
});

const clicks = {
  "#agree": () => show("instructions", "#start"),
  "#decline": () => show("declined"),
  "#start": () => send("start"),
  "#reveal": () => send("reveal"),
  "#skip": () => answer({ skips: true }),
  "#cancel": () => present(state),
  ".back": () => showTrial(state.last, true),
  "#change": () => {
    sessionStorage.clear();
    history.replaceState(null, "", location.pathname);
    participant = state = sent = null;
    $("#code").value = "";
    show("enter", "#code");
  },
};
document.addEventListener("click", (event) => {
  // The second half of a double click would land on a page that its owner has not seen.
  const isTooSoon = performance.now() - shownAt < DOUBLE_CLICK_MS && event.detail > 1;
  if (isBusy || isTooSoon) return event.preventDefault();
  for (const [selector, act] of Object.entries(clicks)) if (event.target.closest(selector)) act();
}, true);
document.addEventListener("keydown", (event) => {
  if (event.repeat && ["Enter", " "].includes(event.key)) event.preventDefault();
  if (event.code === "KeyR" && !event.ctrlKey && !event.metaKey && shown && !play.hidden) play.click();
});

const link = new URLSearchParams(location.search);
participant = link.get("participant") ?? link.get("PROLIFIC_PID") ?? sessionStorage.participant ?? null;
participant ? send("state") : show("enter", "#code");
