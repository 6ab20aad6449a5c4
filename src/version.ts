/** Sent with every request, since some firewalls challenge one without it. A test holds it to package.json. */
export const USER_AGENT = "watchpost/0.1.0";
