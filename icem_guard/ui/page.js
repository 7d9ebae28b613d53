// The browser's half of exchange.py. Gradio runs it once, and gives it `element`, `props` and `server`.
//
// Actions wait in one queue and go one at a time, so an answer can never overtake a newer one. An action
// stays there until it is answered, so nothing is lost with the connection.
//
// In a drawing, data-do names a button's action, data-field that of a field's edits, and data-upload that
// of a chosen file. data-args has their first arguments.

const LOOK_EVERY_MS = 500;
const RETRY_AFTER_MS = 1000;
const GIVE_UP_AFTER_MS = 30000;
const TRIES_WHILE_REACHABLE = 3;

const root = window.gradio_config.root;
const windowName = crypto.getRandomValues(new Uint32Array(4)).join('-');
const queue = [];
let serial = 0, nextLook, shownTab;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const all = (selector) => [...element.querySelectorAll(selector)];
const argumentsOf = (control) => JSON.parse(control.dataset.args ?? '[]');
const nameOf = ({dataset}) => `${dataset.field ?? dataset.do ?? dataset.upload} ${dataset.id ?? dataset.args}`;

function send(action) {
    const last = queue.at(-1);
    if (!action.do && last) return;
    // Of a field's edits that have not left yet, only the latest matters.
    if (queue.length > 1 && action.field && last.field === action.field) queue.pop();
    queue.push({...action, serial: ++serial});
    showState();
    if (queue.length === 1) sendAll();
}

function act(control, action, extra = {}) {
    const place = control.closest('[data-place]')?.dataset.place;
    send({do: action, args: argumentsOf(control), place, ...extra});
}

async function sendAll() {
    while (queue.length) {
        clearTimeout(nextLook);
        const reply = await delivered(queue[0]);
        await draw(reply, queue[0]);
        queue.shift();
        showState();
        element.dataset.jobs = reply.busy;
        if (reply.busy) nextLook = setTimeout(() => send({}), LOOK_EVERY_MS);
    }
}

async function delivered(action) {
    for (let failures = 0; ; await pause(RETRY_AFTER_MS)) {
        const answer = server.act({...action, window: windowName}).catch(() => undefined);
        const late = action.file ? [] : [pause(GIVE_UP_AFTER_MS).then(() => 'late')];
        const reply = await Promise.race([answer, ...late]);
        if (reply?.html) {
            delete element.dataset.offline;
            return reply;
        }
        const options = {signal: AbortSignal.timeout(GIVE_UP_AFTER_MS)};
        const check = await fetch(`${root}/gradio_api/login_check`, options).catch(() => undefined);
        if (check?.status === 401) {
            delete element.dataset.offline;
            location.reload();
            await new Promise(() => {});
        }
        if (!check?.ok) element.dataset.offline = '';
        else if (reply !== 'late' && ++failures >= TRIES_WHILE_REACHABLE) {
            action = {do: 'frame.lost', serial: action.serial, place: action.place};
        }
    }
}

function showState() {
    element.setAttribute('aria-busy', queue.some((action) => action.do));
}

async function draw(reply, answered) {
    const focused = element.contains(document.activeElement) ? document.activeElement : null;
    const focus = focused && {name: nameOf(focused), range: [focused.selectionStart, focused.selectionEnd]};
    const arrived = all('[data-arrives]').length;
    props.value = reply.html;
    // Gradio has patched the page by the next microtask, so no key can be pressed in between.
    await null;
    for (const field of all('[data-field]')) {
        const unsent = queue.findLast((action) => action !== answered && action.field === nameOf(field));
        const value = unsent ? unsent.args.at(-1) : field.dataset.value;
        if (field.value !== value) field.value = value;
    }
    if (focus && (!focused.isConnected || nameOf(focused) !== focus.name)) refocus(focus);
    for (const box of all('[data-reveal]')) reveal(box);
    if (shownTab && reply.tab !== shownTab) window.scrollTo(0, 0);
    if (!arrived) element.querySelector('[data-arrives]')?.scrollIntoView({block: 'nearest'});
    if (answered.do) element.querySelector('#notice')?.scrollIntoView({block: 'nearest'});
    shownTab = reply.tab;
    if (reply.download) save(reply.download);
}

// Gradio patches elements by position, so the one in focus may have become another control.
function refocus({name, range}) {
    const control = all('[data-field], [data-do], [data-upload]').find((other) => nameOf(other) === name);
    if (!control) return document.activeElement.blur();
    control.focus({preventScroll: true});
    if (range[0] != null) control.setSelectionRange(...range);
}

// Scrolls a box to what it is there to show, once for each new content.
function reveal(box) {
    if (box.revealed === box.textContent) return;
    box.revealed = box.textContent;
    const mark = box.querySelector(box.dataset.reveal);
    const below = mark ? mark.getBoundingClientRect().top - box.getBoundingClientRect().top : -box.scrollTop;
    box.scrollTop += below - box.clientHeight / 3;
}

function save({name, content}) {
    const bytes = Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0));
    const href = URL.createObjectURL(new Blob([bytes], {type: 'application/octet-stream'}));
    Object.assign(document.createElement('a'), {href, download: name}).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
}

const chooser = Object.assign(document.createElement('input'), {type: 'file', hidden: true});
document.body.append(chooser);

function upload(button) {
    const action = {do: button.dataset.upload, args: argumentsOf(button)};
    action.place = button.closest('[data-place]')?.dataset.place;
    chooser.value = '';
    chooser.onchange = () => {
        const [file] = chooser.files, reader = new FileReader();
        if (!file) return;
        const sendFile = (content) => send({...action, file: {name: file.name, content}});
        if (file.size > props.max_bytes) return sendFile(null);
        element.setAttribute('aria-busy', true);
        reader.onload = () => sendFile(reader.result.split(',')[1] ?? '');
        reader.onerror = () => send({...action, do: 'frame.lost', args: []});
        reader.readAsDataURL(file);
    };
    chooser.click();
}

element.addEventListener('click', ({target}) => {
    const button = target.closest('button');
    if (button?.dataset.upload) upload(button);
    // Gradio's own redirect drops the slash that a path prefix needs.
    else if (button?.id === 'sign-out') fetch(`${root}/logout`, {redirect: 'manual'}).then(() => location.reload());
    else if (button?.dataset.do) {
        // data-with adds what a field shows at this moment.
        const shown = button.dataset.with ? [element.querySelector(button.dataset.with).value] : [];
        act(button, button.dataset.do, {args: [...argumentsOf(button), ...shown]});
    }
});

element.addEventListener('input', ({target}) => {
    if (!target.dataset.field) return;
    act(target, target.dataset.field, {args: [...argumentsOf(target), target.value], field: nameOf(target)});
});

document.addEventListener('keydown', (event) => {
    const {target, key} = event;
    if (event.isComposing || event.altKey) return;
    const sends = key === 'Enter' && (target.matches('input') || event.ctrlKey || event.metaKey || event.shiftKey);
    if (sends && target.dataset.enter) {
        event.preventDefault();
        act(target, target.dataset.enter, {args: []});
    } else if (!event.ctrlKey && !event.metaKey && !event.repeat && !target.matches('input, textarea, select')) {
        all('[data-key]').find((button) => button.dataset.key === key.toLowerCase())?.click();
    }
});

// Another of the owner's pages may have changed something.
window.addEventListener('focus', () => send({}));
window.addEventListener('beforeunload', (event) => {
    if ('offline' in element.dataset && queue.some((action) => action.do)) event.preventDefault();
});
send({});
