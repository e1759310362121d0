// Inside a notebook's frame, following a link would load the notebook in place of the report.
for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    if (link.dataset.choose) choose(link.dataset.choose);
    const section = document.querySelector(link.getAttribute("href"));
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  });
}

document.getElementById("copy")?.addEventListener("click", async ({ target: button }) => {
  const command = document.getElementById("command");
  getSelection().selectAllChildren(command);
  // A notebook's frame has no clipboard of its own, but may still copy a selection.
  const copied = await navigator.clipboard?.writeText(command.textContent).then(() => true, () => false);
  button.textContent = copied || document.execCommand("copy") ? "Copied" : "Selected: now copy it";
  button.addEventListener("blur", () => (button.textContent = "Copy command"), { once: true });
});

// Paper has no folds, so those that hold a whole imbalance are opened for it.
addEventListener("beforeprint", () => {
  for (const fold of document.querySelectorAll("#verdicts details, .notes")) fold.open = true;
});
