import { Package } from "lucide";
import { useState } from "preact/hooks";
import { Icon } from "./Icon";
import { safeUrl } from "./urls";

/** A product's picture, or a placeholder when it has none that loads. The title beside it names it. */
export function Picture({ url }: { url?: string }) {
  const [broken, setBroken] = useState<string>();
  const src = safeUrl(url);
  const image = (layer: string) => (
    <img
      class={layer}
      alt=""
      loading="lazy"
      referrerpolicy="no-referrer"
      src={src}
      onError={() => setBroken(src)}
    />
  );
  return (
    <span class="picture">
      {src && src !== broken ? [image("backdrop"), image("photo")] : <Icon of={Package} />}
    </span>
  );
}
