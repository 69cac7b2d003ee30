// The participants' page. The server says which trial is next, and every answer names the trial that it was given for.
const $ = (selector) => document.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

const DOUBLE_CLICK_MS = 350;
const REQUEST_TIMEOUT_MS = 15000;
const RETRY_MS = 1000;

const video = $("video");
const still = $("img");
const playButton = $("#play");
const answers = $("#answers");

let participant = null;
// What the server last said.
let state = null;
let isBusy = false;
let pageShownAt = 0;
// The trial on the screen: { trial, corrects, plays, openedAt }. Its answers are closed until `openedAt` is set.
let shown = null;
// The last answer that was sent from this page.
let lastAnswer = null;

// Talking to the server

// It tries until the server answers. A request that arrives twice does no harm.
async function send(action, fields = {}) {
  if (isBusy) return;
  isBusy = true;
  const body = JSON.stringify({ participant, ...fields });
  let reply = null;
  while (!reply) {
    reply = await tryPosting(action, body);
    $("#offline").hidden = Boolean(reply);
    if (!reply) await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
  isBusy = false;

  $("#error").hidden = !reply.error;
  $("#error").textContent = reply.error ?? "";
  if (!reply.error) present(reply);
  else if (!state) showPage("enter", "#code");
}

function tryPosting(action, body) {
  return fetch(action, { method: "POST", body, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) })
    .then((response) => (response.status < 500 ? response.json() : null))
    .catch(() => null);
}

function sendAnswer(fields) {
  if (isBusy) return;
  lastAnswer = { trial: shown.trial.id, corrects: shown.corrects, ...fields };
  send("answer", lastAnswer);
}

// Pages

function showPage(id, focusSelector) {
  for (const page of all(".page")) page.hidden = page.id !== id;
  $("#who").hidden = id === "enter";
  shown = null;
  video.pause();
  pageShownAt = performance.now();
  if (focusSelector) $(focusSelector).focus({ preventScroll: true });
}

function present(newState) {
  state = newState;
  participant = state.participant;
  sessionStorage.participant = participant;
  showProgress();
  for (const button of all(".back")) button.disabled = !state.last;

  if (state.page === "welcome" && $("#consent")) showPage("consent");
  else if (state.page === "welcome") showPage("instructions", "#start");
  else if (state.page === "trial") showTrial(state.trial, { corrects: false });
  else if (state.page === "pause") showPage("pause", "#reveal");
  else showPage("end");
  $("#completion").textContent = state.completion_code ?? "";
}

function showProgress() {
  const hasStarted = state.page !== "welcome";
  $("#name").textContent = participant;
  $("#bar").hidden = !hasStarted;
  $("#bar").max = state.total || 1;
  $("#bar").value = state.done ?? 0;
  $("#count").hidden = !hasStarted;
  $("#count").textContent = `${state.done} / ${state.total}`;
}

function showTrial(trial, { corrects }) {
  showPage("trial", "#asked");
  shown = { trial, corrects, plays: 0, openedAt: null };
  $("#trial").reset();
  $("#asked").textContent = trial.asked;
  const number = corrects ? state.done : state.done + 1;
  $("#count").textContent = `${number} / ${state.total}`;
  $("#trial .back").hidden = corrects;
  $("#cancel").hidden = !corrects;

  $("#media").hidden = trial.media === "text";
  video.hidden = trial.media !== "video";
  still.hidden = trial.media !== "still";
  playButton.hidden = true;
  $("#wait").hidden = trial.media !== "video";
  $("#unplayable").hidden = true;
  answers.disabled = true;
  $("#confirm").disabled = true;
  showLines(trial.lines);
  answers.scrollTop = 0;

  const knowsEarlierAnswer = corrects && lastAnswer?.trial === trial.id && lastAnswer.answers;
  if (knowsEarlierAnswer) restoreAnswer();
  loadMedia();
}

function showLines(lines) {
  const box = $("#lines");
  box.replaceChildren(...lines.map(lineElement));
  box.hidden = lines.length === 0;
  box.scrollTop = box.lastChild?.offsetTop ?? 0;
}

function lineElement([speaker, text]) {
  const name = document.createElement("b");
  name.textContent = `${speaker}: `;
  const line = document.createElement("p");
  line.append(name, text);
  return line;
}

function changeParticipant() {
  sessionStorage.clear();
  history.replaceState(null, "", location.pathname);
  participant = null;
  state = null;
  lastAnswer = null;
  $("#code").value = "";
  showPage("enter", "#code");
}

// The clip

function loadMedia() {
  $("#unplayable").hidden = true;
  if (shown.trial.media === "text") {
    openAnswers();
    return;
  }
  const source = `clip?${new URLSearchParams({ participant, trial: shown.trial.id })}`;
  still.removeAttribute("src");
  if (shown.trial.media === "still") {
    still.setAttribute("src", source);
    return;
  }
  video.src = source;
  if (shown.openedAt === null) playClip();
  else offerPlay();
}

function playClip() {
  const playing = shown;
  playButton.hidden = true;
  video.currentTime = 0;
  video.play().then(
    () => {
      playing.plays += 1;
    },
    // A phone may play sound only after a tap.
    () => {
      if (playing === shown) offerPlay();
    },
  );
}

function offerPlay() {
  const isReplay = shown.openedAt !== null;
  playButton.hidden = false;
  playButton.className = isReplay ? "again" : "";
  playButton.textContent = isReplay ? playButton.dataset.replay : playButton.dataset.play;
  if (!isReplay) playButton.focus();
}

function onMediaError({ target }) {
  if (target.hidden || !shown || shown.trial.media === "text") return;
  $("#unplayable").hidden = shown.openedAt !== null;
  offerPlay();
}

video.addEventListener("ended", () => {
  if (!shown) return;
  openAnswers();
  offerPlay();
});
video.addEventListener("pause", () => {
  if (shown?.trial.media === "video" && video.paused && video.currentTime > 0) offerPlay();
});
video.addEventListener("contextmenu", (event) => event.preventDefault());
video.addEventListener("error", onMediaError);
still.addEventListener("error", onMediaError);
still.addEventListener("load", () => {
  if (shown?.trial.media === "still") openAnswers();
});
playButton.addEventListener("click", () => {
  if (video.error || shown.trial.media === "still") loadMedia();
  else playClip();
});

// The answers

function openAnswers() {
  if (!shown || shown.openedAt !== null) return;
  shown.openedAt = performance.now();
  answers.disabled = false;
  $("#wait").hidden = true;
  answers.querySelector("input").focus({ preventScroll: true });
  updateConfirmButton();
}

function restoreAnswer() {
  for (const input of all("input", answers)) input.checked = lastAnswer.answers[input.name].includes(input.value);
  shown.plays = lastAnswer.replays + 1;
  openAnswers();
}

function updateConfirmButton() {
  $("#confirm").disabled = answers.disabled || !answers.querySelector(":checked");
}

function confirmAnswers() {
  const questions = all("[data-column]");
  const unanswered = questions.find((question) => !question.querySelector(":checked"));
  for (const question of questions) question.classList.toggle("open", question === unanswered);
  if (unanswered) {
    unanswered.scrollIntoView({ block: "nearest" });
    unanswered.querySelector("input").focus({ preventScroll: true });
    return;
  }

  const chosen = {};
  for (const question of questions) {
    chosen[question.dataset.column] = all(":checked", question).map((input) => input.value);
  }
  const seconds = (performance.now() - shown.openedAt) / 1000;
  sendAnswer({ answers: chosen, seconds, replays: Math.max(0, shown.plays - 1) });
}

answers.addEventListener("change", ({ target }) => {
  updateConfirmButton();
  const question = target.closest("[data-column]");
  question.classList.remove("open");
  // The next question may lie below the edge of a phone's screen.
  if (target.type === "radio") question.nextElementSibling?.scrollIntoView({ block: "nearest", behavior: "smooth" });
});
$("#trial").addEventListener("submit", (event) => {
  event.preventDefault();
  if (!$("#confirm").disabled) confirmAnswers();
});

// Buttons and keys

$("#enter").addEventListener("submit", (event) => {
  event.preventDefault();
  participant = $("#code").value;
  send("state");
});

const CLICK_ACTIONS = {
  "#agree": () => showPage("instructions", "#start"),
  "#decline": () => showPage("declined"),
  "#start": () => send("start"),
  "#reveal": () => send("reveal"),
  "#skip": () => sendAnswer({ skips: true }),
  "#cancel": () => present(state),
  ".back": () => showTrial(state.last, { corrects: true }),
  "#change": changeParticipant,
};

function onClick(event) {
  // The second half of a double click would land on a page that its owner has not seen.
  const isTooSoon = performance.now() - pageShownAt < DOUBLE_CLICK_MS && event.detail > 1;
  if (isBusy || isTooSoon) {
    event.preventDefault();
    return;
  }
  for (const [selector, action] of Object.entries(CLICK_ACTIONS)) {
    if (event.target.closest(selector)) action();
  }
}

document.addEventListener("click", onClick, { capture: true });
document.addEventListener("keydown", (event) => {
  if (event.repeat && ["Enter", " "].includes(event.key)) event.preventDefault();
  const isReplayKey = event.code === "KeyR" && !event.ctrlKey && !event.metaKey;
  if (isReplayKey && shown && !playButton.hidden) playButton.click();
});

const link = new URLSearchParams(location.search);
participant = link.get("participant") ?? link.get("PROLIFIC_PID") ?? sessionStorage.participant ?? null;
if (participant) send("state");
else showPage("enter", "#code");
