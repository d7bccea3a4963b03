// Each walker's card: how it is doing, its motors and its feet.
import { all } from "browser.js";
import { constants } from "content.js";
import { walkers } from "race.js";
import { block } from "simulator.js";

const { FOOT_FLAGS, STEPS_PER_SECOND } = constants;
const cards = all(".walker").map(card => ({
  texts: Object.fromEntries(all("[data-shows]", card).map(each => [each.dataset.shows, each])),
  motors: all(".motor i", card),
  feet: all(".foot", card),
}));

export function showBoard() {
  for (const { lane, state, total, distance, steps, report } of walkers) {
    const { texts, motors, feet } = cards[lane];
    const seconds = (steps / STEPS_PER_SECOND).toFixed(2);
    const words = { state, seconds, total: total.toFixed(1), distance: Math.max(distance, 0).toFixed(1) };
    for (const [name, text] of Object.entries(words)) {
      if (texts[name].textContent !== text) texts[name].textContent = text;
    }
    motors.forEach((bar, index) => bar.style.transform = `scaleY(${block.action[index][lane]})`);
    feet.forEach((foot, index) => foot.classList.toggle("down", report[FOOT_FLAGS[index]] > 0));
  }
}
