// Shows the page that the URL names, to whoever has signed in.

/** @import { View } from "./ui/shell.js" */
import { caller, hasStatus, messageOf } from "./api.js";
import { PAGES } from "./pages/index.js";
import { showSignIn } from "./pages/sign-in.js";
import { current } from "./route.js";
import { settleWorkspace, signIn, signOut, storedKey, takeLinkedKey } from "./session.js";
import { show, showBody } from "./ui/shell.js";
import { failure, message } from "./ui/states.js";
import { beginView } from "./usage.js";

/** Counts renderings, so that a slow one cannot replace a later one. */
let latest = 0;

async function render() {
  const turn = ++latest;
  takeLinkedKey();
  beginView();
  const key = storedKey();
  if (!key) return showSignIn();
  try {
    if (key !== caller.key || !caller.keyId) await signIn(key);
    if (turn !== latest) return;
    settleWorkspace();
    const view = viewOf(current());
    show(view, PAGES);
    const body = await view.body();
    if (turn === latest) showBody(body);
  } catch (error) {
    if (turn !== latest) return;
    if (hasStatus(error, 401)) signOut();
    if (caller.keyId) showBody(failure(error));
    else showSignIn(messageOf(error));
  }
}

/**
 * @param {{ page: string, id: string }} route
 * @returns {View}
 */
function viewOf({ page, id }) {
  const found = PAGES.find((it) => it.name === page);
  const view = id ? found?.detail?.(id) : found?.view?.();
  return (
    view ?? {
      title: "Not found",
      body: async () => message("There is no such page", "Choose one from the menu."),
    }
  );
}

addEventListener("hashchange", render);
addEventListener("refresh", render);
render();
