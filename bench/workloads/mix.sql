-- Inserts, indexes, joins and sorts. The caller has made the table `size`, which holds the number of rows.
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, item TEXT, price REAL);
WITH RECURSIVE numbers(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM numbers WHERE i < (SELECT rows FROM size))
INSERT INTO orders SELECT i, i * 7919 % 5003, printf('item %x', i * 104729 % 20011), i * 31 % 997 / 4.0 FROM numbers;
CREATE INDEX by_customer ON orders(customer, price);
CREATE TABLE customers AS SELECT customer AS id, count(*) AS orders, sum(price) AS spent FROM orders GROUP BY 1;
SELECT item, count(*), max(spent) FROM orders JOIN customers ON customers.id = customer
GROUP BY item ORDER BY 2 DESC, 1 LIMIT 20;
UPDATE orders SET price = price * 1.25 WHERE item LIKE '%a_';
DELETE FROM orders WHERE customer % 7 = 0;
SELECT count(DISTINCT upper(item)), sum(price) FROM orders;
