export default function ({ data, parentElement }) {
  const button = parentElement.querySelector("button") ?? parentElement.appendChild(document.createElement("button"));
  button.classList.add("tokviz-copy");
  button.textContent = data.label;
  button.onclick = () => copy(button, data.text);
}
