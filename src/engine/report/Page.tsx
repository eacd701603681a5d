import type { ComponentChildren } from "preact";
import { NOT_A_DEVICE } from "../../core/format";
import type { Figure } from "../../figures/Figure";

export function Captioned({
  title,
  caption,
  children,
}: {
  title: string;
  caption: string;
  children: ComponentChildren;
}) {
  return (
    <figure>
      <figcaption>
        <strong>{title}.</strong> {caption}
      </figcaption>
      {children}
    </figure>
  );
}

export function CaptionedFigures({ figures }: { figures: readonly Figure[] }) {
  return figures.map(({ title, caption, element }) => (
    <Captioned title={title} caption={caption}>
      {element}
    </Captioned>
  ));
}

export function Paragraphs({ texts }: { texts: readonly string[] }) {
  return texts.map((text) => <p>{text}</p>);
}

interface PageProps {
  title: string;
  css: string;
  /** The paragraphs under the title. */
  summary: string[];
  warnings: string[];
  children: ComponentChildren;
}

/** One HTML page that loads nothing. */
export function Page({ title, css, summary, warnings, children }: PageProps) {
  return (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{`${title}: Second Read report`}</title>
        <style dangerouslySetInnerHTML={{ __html: css }} />
      </head>
      <body>
        <h1>{title}</h1>
        <Paragraphs texts={summary} />
        {[...warnings, NOT_A_DEVICE].map((text) => (
          <p class="notice">{text}</p>
        ))}
        {children}
      </body>
    </html>
  );
}
