import { useMemo } from "preact/hooks";
import type { Address } from "../../shared/catalog";
import { options } from "../options";
import { conversation } from "../state/conversation";
import { countryName, language, locale, t } from "../text";

const AUTOCOMPLETE = {
  name: "name",
  line1: "address-line1",
  line2: "address-line2",
  city: "address-level2",
  region: "address-level1",
  postal_code: "postal-code",
};
const REQUIRED = ["name", "line1", "city"];
/** Region codes that the browser can name but that ISO 3166 does not assign to a country. */
const NOT_COUNTRIES = /AC|CP|CQ|DG|EA|EU|EZ|IC|QO|TA|UN|XA|XB|ZZ/;

/** The browser's own list of countries, which saves shipping one in each language. */
function countries(): { code: string; name: string }[] {
  const letters = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
  return letters
    .flatMap((first) => letters.map((second) => first + second))
    .filter((code) => !NOT_COUNTRIES.test(code) && new Intl.Locale(`und-${code}`).region === code)
    .map((code) => ({ code, name: countryName(code) ?? "" }))
    .filter(({ name }) => name)
    .sort((a, b) => a.name.localeCompare(b.name, language));
}

export function AddressForm(props: { address?: Address; busy: boolean; onSave: (address: Address) => void }) {
  const choices = useMemo(countries, [language]);
  const country =
    props.address?.country ??
    conversation.destination ??
    options.shipTo ??
    new Intl.Locale(locale).maximize().region;

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    const entries = [...new FormData(event.target as HTMLFormElement)].filter(([, value]) => value);
    props.onSave(Object.fromEntries(entries) as unknown as Address);
  }

  return (
    <form class="address" onSubmit={submit}>
      {(Object.keys(AUTOCOMPLETE) as (keyof typeof AUTOCOMPLETE)[]).map((field) => (
        <label>
          {t.address[field]}
          <input
            name={field}
            autocomplete={`shipping ${AUTOCOMPLETE[field]}`}
            required={REQUIRED.includes(field)}
            defaultValue={props.address?.[field]}
          />
        </label>
      ))}
      <label>
        {t.address.country}
        <select name="country" autocomplete="shipping country" required>
          <option value="">{t.choose}</option>
          {choices.map(({ code, name }) => (
            <option key={code} value={code} ref={code === country ? preselect : undefined}>
              {name}
            </option>
          ))}
        </select>
      </label>
      <button class="button" disabled={props.busy}>
        {t.useAddress}
      </button>
    </form>
  );
}

// Set once, on the element: as a prop it would undo the shopper's choice at each redraw.
function preselect(option: HTMLOptionElement | null): void {
  if (option) option.defaultSelected = true;
}
