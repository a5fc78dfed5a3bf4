/* global document, fetch, setTimeout */
// Everything from the server goes into the page as text nodes, since users wrote some of it.

const POLL_MS = 400;
const byId = (id) => document.getElementById(id);

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

// Rows that are still there stay in place, so that only a new or changed one lights up.
// A row is known by its first `width` cells.
function fill(body, rows, width = Infinity) {
  const identities = rows.map((cells) => JSON.stringify(cells.slice(0, width)));
  for (const row of [...body.rows]) {
    if (!identities.includes(row.dataset.identity)) row.remove();
  }
  rows.forEach((cells, place) => {
    let row = body.rows[place];
    if (row?.dataset.identity !== identities[place]) {
      row = body.insertRow(place);
      row.dataset.identity = identities[place];
    }
    cells.map(String).forEach((text, column) => {
      const cell = row.cells[column] ?? row.insertCell();
      if (cell.textContent !== text) cell.textContent = cell.title = text;
    });
  });
  while (body.rows.length > rows.length) body.deleteRow(-1);
}

function showTable({ name, columns, total, rows }) {
  if (!byId(name)) {
    const head = element('thead', element('tr', ...columns.map((text) => element('th', text))));
    const made = element('table', element('caption'), head, element('tbody'));
    made.id = name;
    byId('tables').append(made);
  }
  byId(name).caption.textContent = `${name} (${total})`;
  fill(byId(name).tBodies[0], rows);
}

function show({ status, events, keys, tables }) {
  for (const name of ['state', 'backlog', 'dead']) byId(name).textContent = status[name];
  byId('state').className = status.state === 'running' ? '' : 'alert';
  byId('backlog').className = status.backlog ? 'alert' : '';
  byId('stop').disabled = status.state === 'stopped';
  byId('start').disabled = status.state !== 'stopped';
  fill(byId('events'), events);
  fill(byId('keys'), keys, 2);
  tables.forEach(showTable);
}

async function ask(path, method) {
  const response = await fetch(path, { method });
  if (!response.ok) throw new Error(response.statusText);
  return response;
}

async function poll() {
  try {
    show(await (await ask('state', 'GET')).json());
  } catch {
    byId('state').textContent = 'unknown';
    byId('state').className = 'alert';
  }
  setTimeout(poll, POLL_MS);
}

for (const button of document.querySelectorAll('button')) {
  button.addEventListener('click', async () => {
    byId('message').textContent = '';
    try {
      byId('message').textContent = await (await ask(button.id, 'POST')).text();
    } catch (error) {
      byId('message').textContent = `That failed: ${error.message}`;
    }
  });
}
poll();
