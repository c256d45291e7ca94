exports.shout = (text) => `${require.main === module}: ${text.toUpperCase()}`;
