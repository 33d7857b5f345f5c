const PAGE = 40;
const pairs = [...document.querySelectorAll(".pair")];
const choices = [...document.querySelectorAll("#filters select")];
const search = document.getElementById("search");
const more = document.getElementById("more");
let limit = PAGE;

function show() {
  const words = search.value.trim().toLowerCase();
  const matching = new Set(
    pairs.filter(
      (pair) =>
        choices.every((choice) => !choice.value || pair.dataset[choice.id] === choice.value) &&
        (!words || pair.textContent.toLowerCase().includes(words)),
    ),
  );
  let shown = 0;
  for (const pair of pairs) pair.hidden = !(matching.has(pair) && ++shown <= limit);
  more.hidden = matching.size <= limit;
  document.getElementById("count").textContent =
    `${Math.min(limit, matching.size)} of ${matching.size.toLocaleString("en")} shown`;
}

if (pairs.length) {
  document.getElementById("filters").addEventListener("input", () => {
    limit = PAGE;
    show();
  });
  more.addEventListener("click", () => {
    limit += 5 * PAGE;
    show();
  });
  show();
}
