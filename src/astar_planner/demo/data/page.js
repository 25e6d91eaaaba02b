// Draws what the demo reports, in metres from the map's corner, and sends back clicks and taps.
const FRAME_TIME = 60; // ms
const NOTICE_TIME = 6000; // ms
const DOUBLE_CLICK_TIME = 400; // ms
const TAP_SLACK = 8; // pixels that a pointer may move without dragging
const PATIENCE = 3000; // ms without an answer, after which the page says so
const RETRY_TIME = 300; // ms

const element = (id) => document.getElementById(id);
const view = element("view");
const pause = (time) => new Promise((resume) => setTimeout(resume, time));
let setup, width, height;

async function ask(path, options) {
  const reply = await fetch(path, { signal: AbortSignal.timeout(PATIENCE), ...options });
  if (!reply.ok) throw new Error(reply.statusText);
  return reply;
}

// The view

let box;
function look(x, y, across, down) {
  box = { x, y, across, down };
  view.setAttribute("viewBox", `${x} ${y} ${across} ${down}`);
}

function fit() {
  look(-0.02 * width, -1.02 * height, 1.04 * width, 1.04 * height);
}

function pointUnder(event, frame = view) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(frame.getScreenCTM().inverse());
}

function zoom(factor, { x, y } = { x: box.x + box.across / 2, y: box.y + box.down / 2 }) {
  const scale = Math.min(Math.max(box.across / factor, 1), 4 * width) / box.across;
  look(x + (box.x - x) * scale, y + (box.y - y) * scale, box.across * scale, box.down * scale);
}

// Orders

let noticeTimer;
function tell(text) {
  element("notice").textContent = text;
  clearTimeout(noticeTimer);
  if (text) noticeTimer = setTimeout(tell, NOTICE_TIME, "");
}

let lastOrder;
async function order(action, { x, y, yaw } = { x: 0, y: 0 }) {
  const headers = { "Content-Type": "application/json" };
  const request = (lastOrder = { method: "POST", headers, body: JSON.stringify({ action, x, y, yaw }) });
  // Only a stop is safe to send twice, and it must get through.
  do {
    try {
      return tell(await (await ask("order", request)).text());
    } catch {
      tell(action === "stop" ? "The demo did not answer. Still trying to stop the robot." : "The demo did not answer.");
      await pause(RETRY_TIME);
    }
  } while (action === "stop" && lastOrder === request);
}

const apart = (one, other) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);
const between = (one, other) => ({ clientX: (one.clientX + other.clientX) / 2, clientY: (one.clientY + other.clientY) / 2 });
const tool = () => document.querySelector("[name=tool]:checked").value;
const pointers = new Map(); // the latest event of each that is down
let press, lastTap;

function tap(event) {
  // The second half of a double click would take away the box that the first half dropped.
  const repeated = lastTap && event.timeStamp - lastTap.timeStamp < DOUBLE_CLICK_TIME && apart(event, lastTap) < TAP_SLACK;
  lastTap = event;
  if (!repeated && tool() !== "pan") order(tool(), pointUnder(event, element("world")));
}

// Moves the map with a pointer.
function pan(from, to) {
  const [held, now] = [pointUnder(from), pointUnder(to)];
  look(box.x + held.x - now.x, box.y + held.y - now.y, box.across, box.down);
}

// As in RViz: the goal is where the drag began, and faces along it.
function aim(from, to) {
  const [{ x, y }, tip] = [from, to].map((event) => pointUnder(event, element("world")));
  return { x, y, yaw: Math.atan2(tip.y - y, tip.x - x) };
}

view.onpointerdown = (event) => {
  pointers.set(event.pointerId, event);
  view.setPointerCapture(event.pointerId);
  const aims = tool() === "goal" && event.button === 0 && !event.shiftKey;
  press = pointers.size === 1 ? { event, aims, dragged: false } : null;
};
view.onpointermove = (event) => {
  const before = pointers.get(event.pointerId);
  if (!before || !box) return;
  pointers.set(event.pointerId, event);
  const other = [...pointers.values()].find((each) => each !== event);
  if (other) {
    pan(between(before, other), between(event, other));
    zoom(apart(event, other) / apart(before, other) || 1, pointUnder(between(event, other)));
  } else if (press && (press.dragged ||= apart(event, press.event) > TAP_SLACK)) {
    if (press.aims) press.goal = aim(press.event, event);
    else pan(before, event);
  }
};
view.onpointerup = view.onpointercancel = (event) => {
  pointers.delete(event.pointerId);
  if (press && event.type === "pointerup") {
    if (press.goal) order("goal", press.goal);
    else if (!press.dragged && event.button === 0) tap(event);
  }
  press = null;
};
view.oncontextmenu = (event) => event.preventDefault();
view.onwheel = (event) => {
  event.preventDefault();
  zoom(1.2 ** -Math.sign(event.deltaY), pointUnder(event));
};
element("zoom-in").onclick = () => zoom(1.5);
element("zoom-out").onclick = () => zoom(1 / 1.5);
element("fit").onclick = fit;
element("stop").onclick = () => order("stop");

// Drawing

function showStatus(kind, text) {
  document.querySelector("header").className = kind;
  // A screen reader would speak the same words again.
  if (element("status").textContent !== text) element("status").textContent = text;
}

function square([x, y, degrees, side]) {
  const shape = document.createElementNS(view.namespaceURI, "path");
  shape.setAttribute("d", "M-0.5 -0.5h1v1h-1z");
  shape.setAttribute("transform", `translate(${x} ${y}) rotate(${degrees}) scale(${side})`);
  return shape;
}

function companion([[x, y, degrees], path]) {
  const [line, body] = ["polyline", "polygon"].map((tag) => document.createElementNS(view.namespaceURI, tag));
  line.setAttribute("class", "dots");
  line.setAttribute("points", path.join(" "));
  body.setAttribute("points", setup.outline.join(" "));
  body.setAttribute("transform", `translate(${x} ${y}) rotate(${degrees})`);
  return [line, body];
}

function place(name, pose) {
  element(name).setAttribute("visibility", pose ? "visible" : "hidden");
  if (pose) element(name).setAttribute("transform", `translate(${pose[0]} ${pose[1]}) rotate(${pose[2]})`);
}

let shownPicture;
async function draw(state) {
  for (const name of ["scan", "contacts"]) {
    element(name).setAttribute("d", state[name].map(([x, y]) => `M${x} ${y}h0`).join(""));
  }
  place("robot", state.robot);
  place("goal", press?.goal ? [press.goal.x, press.goal.y, (press.goal.yaw * 180) / Math.PI] : state.goal);
  element("body").setAttribute("points", setup.outline.join(" "));
  element("nose").setAttribute("d", `M0 0H${setup.outline[0][0]}`);
  element("path").setAttribute("points", state.path.join(" "));
  element("boxes").replaceChildren(...state.boxes.map(square));
  element("others").replaceChildren(...state.others.flatMap(companion));
  element("fleet").hidden = !state.others.length;
  element("position").textContent = state.position;
  element("heading").textContent = state.heading;
  element("touched").textContent = `Contacts: ${state.contacts.length || "none"}.`;
  element("touched").className = state.contacts.length ? "some" : "";
  showStatus(...state.status);

  if (state.picture !== shownPicture) {
    const old = element("map").getAttribute("href");
    element("map").setAttribute("href", URL.createObjectURL(await (await ask("map.png")).blob()));
    URL.revokeObjectURL(old);
    shownPicture = state.picture;
  }
}

async function connect() {
  const given = await (await ask("setup")).json();
  for (const [name, colour] of Object.entries(given.colours)) {
    document.documentElement.style.setProperty(`--${name}`, colour);
  }
  const sameMap = given.size[0] === width && given.size[1] === height;
  [setup, [width, height], shownPicture] = [given, given.size, null];
  element("map").setAttribute("width", width);
  element("map").setAttribute("height", height);
  if (!sameMap) fit();
}

// The robot drives on whether or not this page hears of it, so it never stops asking.
for (let heard = performance.now(), connected = false; ; await pause(connected ? FRAME_TIME : RETRY_TIME)) {
  try {
    if (!connected) await connect();
    await draw(await (await ask("state")).json());
    [heard, connected] = [performance.now(), true];
  } catch {
    connected = false;
    if (performance.now() - heard > PATIENCE) showStatus("ended", "The demo has ended, or does not answer. Trying again.");
  }
}
