// Runs in the editor's page, and tells the benchmark when the user acts and when a panel changes.
// code-server serves its webviews from its own origin, so the page can look into them.
(() => {
  if (window !== window.top) return;
  const mark = (what) => window.benchMark({ timestamp: Date.now(), ...what });

  function reportInput(view) {
    for (const type of ["keydown", "click"])
      view.addEventListener(type, ({ isTrusted }) => isTrusted && mark({ input: true }), true);
  }

  function follow(page, look) {
    new MutationObserver(look).observe(page, { subtree: true, childList: true, attributes: true, characterData: true });
    look();
  }

  function reportScreens(page) {
    let last, decoding, decoded;
    follow(page, function look() {
      const phase = page.querySelector("main[data-phase]")?.dataset.phase;
      if (!phase) return;
      const image = page.querySelector(".picture img");
      if (image?.src && image.src !== decoding) {
        const source = (decoding = image.src);
        image.decode().then(
          () => ((decoded = source), look()),
          () => {},
        );
      }
      const shown = image && image.src === decoded;
      const screen = {
        phase,
        title: page.querySelector("h1")?.textContent,
        frame: shown ? Number(image.dataset.frame) : null,
        imageHash: shown ? image.dataset.hash : null,
        reads: page.querySelectorAll(".read[data-status=done]").length,
        table: page.querySelector(".results-headline table") !== null,
        error: page.querySelector(".notice.error")?.textContent,
      };
      if (JSON.stringify(screen) === last) return;
      last = JSON.stringify(screen);
      // A task queued from an animation frame runs once that frame is painted.
      requestAnimationFrame(() => setTimeout(() => mark({ screen })));
    });
  }

  /** A webview's content is in an inner frame, which gets this id as it becomes visible. */
  function onLoad({ target }) {
    if (!target.matches?.("iframe.webview")) return;
    const outer = target.contentDocument;
    let active;
    follow(outer, () => {
      const frame = outer.getElementById("active-frame");
      if (!frame || frame === active) return;
      active = frame;
      reportInput(frame.contentWindow);
      reportScreens(frame.contentDocument);
    });
  }

  reportInput(window);
  document.addEventListener("load", onLoad, true);
})();
