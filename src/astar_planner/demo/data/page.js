// Draws what the demo reports, in metres from the map's corner, and sends back clicks and taps.
const FRAME_TIME = 60; // ms
const NOTICE_TIME = 6000; // ms
const DOUBLE_CLICK_TIME = 400; // ms
const TAP_SLACK = 8; // pixels that a pointer may move without dragging

const element = (id) => document.getElementById(id);
const view = element("view");
const setup = await (await fetch("setup")).json();
const [width, height] = setup.size;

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

async function order(action, { x, y } = { x: 0, y: 0 }) {
  const headers = { "Content-Type": "application/json" };
  try {
    const reply = await fetch("order", { method: "POST", headers, body: JSON.stringify({ action, x, y }) });
    tell(await reply.text());
  } catch {
    tell("The demo did not answer.");
  }
}

const apart = (one, other) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);
let press, lastTap;

function tap(event) {
  // The second half of a double click would take away the box that the first half dropped.
  const repeated = lastTap && event.timeStamp - lastTap.timeStamp < DOUBLE_CLICK_TIME && apart(event, lastTap) < TAP_SLACK;
  lastTap = event;
  if (!repeated) order(document.querySelector("[name=tool]:checked").value, pointUnder(event, element("world")));
}

view.onpointerdown = (event) => {
  press = event.isPrimary && event.button === 0 ? { event, held: pointUnder(event), dragged: false } : null;
  view.setPointerCapture(event.pointerId);
};
view.onpointermove = (event) => {
  if (!press || !(press.dragged ||= apart(event, press.event) > TAP_SLACK)) return;
  const { x, y } = pointUnder(event);
  look(box.x + press.held.x - x, box.y + press.held.y - y, box.across, box.down);
};
view.onpointerup = (event) => {
  if (press && !press.dragged) tap(event);
  press = null;
};
view.onpointercancel = () => (press = null);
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

let shownPicture;
async function draw(state) {
  for (const name of ["scan", "goal", "contacts"]) {
    element(name).setAttribute("d", state[name].map(([x, y]) => `M${x} ${y}h0`).join(""));
  }
  const [x, y, degrees] = state.robot;
  element("robot").setAttribute("transform", `translate(${x} ${y}) rotate(${degrees})`);
  element("body").setAttribute("points", setup.outline.join(" "));
  element("nose").setAttribute("d", `M0 0H${setup.outline[0][0]}`);
  element("path").setAttribute("points", state.path.join(" "));
  element("boxes").replaceChildren(...state.boxes.map(square));
  element("position").textContent = state.position;
  element("touched").textContent = `Contacts: ${state.contacts.length || "none"}.`;
  element("touched").className = state.contacts.length ? "some" : "";
  showStatus(...state.status);

  if (state.picture !== shownPicture) {
    shownPicture = state.picture;
    const old = element("map").getAttribute("href");
    element("map").setAttribute("href", URL.createObjectURL(await (await fetch("map.png")).blob()));
    URL.revokeObjectURL(old);
  }
}

for (const [name, colour] of Object.entries(setup.colours)) {
  document.documentElement.style.setProperty(`--${name}`, colour);
}
element("map").setAttribute("width", width);
element("map").setAttribute("height", height);
fit();
try {
  for (;;) {
    await draw(await (await fetch("state")).json());
    await new Promise((resume) => setTimeout(resume, FRAME_TIME));
  }
} catch {
  showStatus("ended", "The demo has ended. Start it again, then reload this page.");
  element("stop").disabled = true;
}
