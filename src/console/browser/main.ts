import { enableCopying } from "./copy.js";
import { submitInPlace } from "./forms.js";
import { followNews } from "./news.js";
import { enablePicker } from "./picker.js";
import { keepTimes } from "./times.js";

keepTimes();
enableCopying();

const newsUrl = document.getElementById("shell")?.dataset.news;
if (newsUrl) {
  followNews(newsUrl);
  submitInPlace();
  enablePicker();
}
