const tip = document.getElementById("tip");
const REACH_PX = 12;
const PRINT_SCALE = 300 / 96;

function textAt(marks, x, y, width, height) {
  let nearest = REACH_PX;
  let text = null;
  for (const [pointX, pointY, label] of marks.flatMap((mark) => mark.points ?? [])) {
    const distance = Math.hypot((pointX - x) * width, (pointY - y) * height);
    if (distance < nearest) [nearest, text] = [distance, label];
  }
  for (const { corners, rows, columns, values, unit } of marks.filter((mark) => mark.corners)) {
    const [[left, top], [right, bottom]] = corners;
    const row = Math.floor(((y - top) / (bottom - top)) * rows.length);
    const column = Math.floor(((x - left) / (right - left)) * columns.length);
    const value = values[row]?.[column] ?? null;
    if (value !== null) text ??= `${rows[row]}${columns[column]}: ${value} ${unit}`;
  }
  return text;
}

function asPng(image) {
  const canvas = document.createElement("canvas");
  canvas.width = image.naturalWidth * PRINT_SCALE;
  canvas.height = image.naturalHeight * PRINT_SCALE;
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL("image/png");
}

for (const figure of document.querySelectorAll("figure[data-name]")) {
  const image = figure.querySelector("img");
  const marks = JSON.parse(image.dataset.hover);
  image.addEventListener("pointerleave", () => (tip.hidden = true));
  image.addEventListener("pointermove", ({ clientX, clientY }) => {
    const { left, top, width, height } = image.getBoundingClientRect();
    const text = textAt(marks, (clientX - left) / width, (clientY - top) / height, width, height);
    tip.hidden = text === null;
    tip.textContent = text;
    const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
    tip.style.translate = `${Math.min(clientX + 12, room)}px ${clientY - tip.offsetHeight - 8}px`;
  });
  for (const button of figure.querySelectorAll(".save button")) {
    button.addEventListener("click", () => {
      const ending = button.textContent.toLowerCase();
      const link = document.createElement("a");
      link.download = `${figure.dataset.name}.${ending}`;
      link.href = ending === "png" ? asPng(image) : image.src;
      link.click();
    });
  }
}
