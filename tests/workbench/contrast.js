// Returns the visible texts whose contrast with the backgrounds behind them is under 4.5.
() => {
  const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const computeLuminance = (colours) => {
    for (const colour of colours) {
      context.fillStyle = colour;
      context.fillRect(0, 0, 1, 1);
    }
    const channels = [...context.getImageData(0, 0, 1, 1).data].map((value) => value / 255);
    const [red, green, blue] = channels.map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  const failures = [];
  for (const element of document.querySelectorAll("body *")) {
    const hasText = [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
    if (!hasText || !element.checkVisibility() || element.closest(":disabled")) continue;
    const backgrounds = [];
    for (let node = element; node; node = node.parentElement) backgrounds.unshift(getComputedStyle(node).backgroundColor);
    const style = getComputedStyle(element);
    const colour = element instanceof SVGElement ? style.fill : style.color;
    const luminances = [computeLuminance(backgrounds), computeLuminance([...backgrounds, colour])];
    const contrast = (Math.max(...luminances) + 0.05) / (Math.min(...luminances) + 0.05);
    if (contrast < 4.5) failures.push(`${element.textContent.slice(0, 30)}: ${contrast.toFixed(2)}`);
  }
  return failures;
}
